// More loads in flight than a counter can count, each from a line of its own. hardware.py moves them all to one
// counter.
enum { LOADS = 160, STRIDE = 8192 };

extern "C" __global__ void __launch_bounds__(32) many_loads(const unsigned *in, unsigned *out) {
    unsigned values[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        asm volatile("ld.volatile.global.u32 %0, [%1];" : "=r"(values[i]) : "l"(in + threadIdx.x + i * STRIDE));
#pragma unroll
    for (int i = LOADS; i-- > 0;) ((volatile unsigned *)out)[32 * i + threadIdx.x] = values[i];
}
