// testdata/kernels/wgmma-loop.cu with a wider MMA, which keeps the tensor cores busy for longer. The two kernels mean
// the same. ptxas 12.9 to 13.2 compile the one that leaves a group pending wrongly.
#include "wgmma.h"

template <int Pending>
__device__ void multiply(float *c, const unsigned *loaded, unsigned long long descriptor) {
    unsigned a[4];
    for (int i = 0; i < 4; i++) asm volatile("mov.b32 %0, %1;" : "=r"(a[i]) : "r"(loaded[i]));
    asm volatile(
        "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 " ACCUMULATOR
        ", {%32,%33,%34,%35}, %36, 1, 1, 1, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %37;"
        : BIND_32(c)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "n"(Pending)
        : "memory");
}

template <int Pending>
__device__ void loop(float4 *out, unsigned long long descriptor, int steps) {
    extern __shared__ char tile[];
    unsigned address = __cvta_generic_to_shared(tile) + threadIdx.x * 16, loaded[2][4];
    float c[32] = {};
#pragma unroll 1
    do {
        for (int i = 0; i < 2; i++, address += 2048)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(loaded[i][0]), "=r"(loaded[i][1]), "=r"(loaded[i][2]), "=r"(loaded[i][3])
                         : "r"(address)
                         : "memory");
        for (int i = 0; i < 2; i++) multiply<Pending>(c, loaded[i], descriptor);
    } while (--steps > 0);
    asm volatile("wgmma.wait_group.sync.aligned 0;" : BIND_32(c)::"memory");
    out[threadIdx.x] = make_float4(c[0], c[1], c[30], c[31]);
}

extern "C" __global__ void __launch_bounds__(512) drained(float4 *out, unsigned long long b, int n) {
    loop<0>(out, b, n);
}
extern "C" __global__ void __launch_bounds__(512) pending(float4 *out, unsigned long long b, int n) {
    loop<1>(out, b, n);
}
