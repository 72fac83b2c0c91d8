// Kernels that the harness itself uses.
#define KERNEL extern "C" __global__ void

// Adds to *sum. Any one changed word changes it.
KERNEL checksum(const unsigned long long *words, unsigned count, unsigned long long *sum) {
    unsigned long long mine = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const unsigned long long mixed = words[i] * (2ull * i + 0x9e3779b97f4a7c15);
        mine += mixed ^ mixed >> 29;
    }
    for (int lanes = 16; lanes; lanes /= 2) mine += __shfl_xor_sync(~0u, mine, lanes);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, mine);
}

KERNEL spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

// Leaves small bfloat16 numbers in shared memory, for a later kernel that reads it without writing it.
KERNEL fill_shared(unsigned count) {
    extern __shared__ volatile unsigned short halves[];
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) halves[i] = 0x3f80 + (i * 2654435761u >> 25);
}

// Room for hand-written code: enough instructions, registers and shared memory, and a barrier.
KERNEL room(volatile unsigned *data) {
    __shared__ volatile unsigned tile[8192];
    unsigned values[72];
#pragma unroll
    for (int round = 0; round < 6; round++) {
#pragma unroll
        for (int i = 0; i < 72; i++) values[i] = data[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 72; i++) tile[threadIdx.x + i] = values[i];
    }
}
