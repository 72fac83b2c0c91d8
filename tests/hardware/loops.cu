// Compiled loops of the usual kinds, to time against the model. Each runs its outer loop `steps` times, in one block.
#include <cuda_fp16.h>

#include "wgmma.h"

#define LOOP_KERNEL(name) extern "C" __global__ void __launch_bounds__(512) name(float *data, int steps)
#define STEPS _Pragma("unroll 1") for (int step = 0; step < steps; step++)

LOOP_KERNEL(one_add) {
    float x = data[threadIdx.x];
    STEPS x += 1.5f;
    data[threadIdx.x] = x;
}

LOOP_KERNEL(polynomial) {
    float x[4];
    for (int i = 0; i < 4; i++) x[i] = data[i * 512 + threadIdx.x];
    STEPS for (int i = 0; i < 32; i++) x[i % 4] = x[i % 4] * x[i % 4] + 0.01f * i;
    data[threadIdx.x] = x[0] + x[1] + x[2] + x[3];
}

LOOP_KERNEL(philox) {
    unsigned a = threadIdx.x, b = 1, c = data[0], d = 3;
    STEPS for (int round = 0; round < 10; round++) {
        const unsigned long long p = 0xD2511F53ull * a, q = 0xCD9E8D57ull * c;
        a = q >> 32 ^ b ^ step, c = p >> 32 ^ d ^ round, b = q, d = p;
    }
    data[threadIdx.x] = a ^ b ^ c ^ d;
}

LOOP_KERNEL(softmax) {
    float x[8];
    for (int i = 0; i < 8; i++) x[i] = data[i * 512 + threadIdx.x];
    STEPS {
        float most = x[0], sum = 0;
        for (int i = 1; i < 8; i++) most = fmaxf(most, x[i]);
        for (int lanes = 1; lanes < 32; lanes *= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, lanes));
        for (int i = 0; i < 8; i++) sum += x[i] = __expf(x[i] - most);
        for (int lanes = 1; lanes < 32; lanes *= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
        for (int i = 0; i < 8; i++) x[i] = __fdividef(x[i], sum);
    }
    for (int i = 0; i < 8; i++) data[i * 512 + threadIdx.x] = x[i];
}

LOOP_KERNEL(bodies) {
    __shared__ float4 others[64];
    others[threadIdx.x % 64] = ((float4 *)data)[threadIdx.x % 64];
    __syncthreads();
    float3 at = {data[threadIdx.x], 1, 2}, pull = {};
    STEPS for (int i = 0; i < 8; i++) {
        const float4 other = others[step % 8 * 8 + i];
        const float x = other.x - at.x, y = other.y - at.y, z = other.z - at.z;
        const float near = rsqrtf(x * x + y * y + z * z + 0.01f), force = other.w * near * near * near;
        pull.x += x * force, pull.y += y * force, pull.z += z * force;
    }
    data[threadIdx.x] = pull.x + pull.y + pull.z;
}

LOOP_KERNEL(stencil) {
    __shared__ float row[516];
    float x = data[threadIdx.x];
    STEPS {
        row[threadIdx.x + 1] = x;
        __syncthreads();
        x = 0.5f * x + 0.25f * (row[threadIdx.x] + row[threadIdx.x + 2]);
        __syncthreads();
    }
    data[threadIdx.x] = x;
}

LOOP_KERNEL(columns) {
    __shared__ volatile float tile[512][8];
    float sum = 0;
    STEPS for (int i = 0; i < 8; i++) sum += tile[threadIdx.x][i];
    data[threadIdx.x] = sum;
}

LOOP_KERNEL(cached_sum) {
    float sum = 0;
    STEPS for (int i = 0; i < 4; i++) {
        const float4 v = ((const float4 *)data)[(step % 2 * 4 + i) * 512 + threadIdx.x];
        sum += v.x * v.y + v.z * v.w;
    }
    data[threadIdx.x] = sum;
}

template <typename T, int Size>
__device__ void outer_products(T *data, int steps) {
    __shared__ __align__(16) T a[8][32 * Size], b[8][16 * Size];
    a[0][threadIdx.x % 32] = b[0][threadIdx.x % 32] = data[threadIdx.x];
    T sums[Size][Size] = {};
    STEPS {
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < Size; i++)
                for (int j = 0; j < Size; j++)
                    sums[i][j] += a[k][threadIdx.x / 16 * Size + i] * b[k][j / 4 * 64 + threadIdx.x % 16 * 4 + j % 4];
    }
    for (int i = 0; i < Size * Size; i++) data[i * 512 + threadIdx.x] = sums[i / Size][i % Size];
}

LOOP_KERNEL(sgemm) {
    outer_products<float, 8>(data, steps);
}
LOOP_KERNEL(dgemm) {
    outer_products<double, 4>((double *)data, steps);
}
LOOP_KERNEL(hgemm) {
    outer_products<half2, 4>((half2 *)data, steps);
}

LOOP_KERNEL(mma_gemm) {
    __shared__ uint4 tile[1024];
    float c[16][4] = {};
    STEPS {
        unsigned f[6][4];
        for (int i = 0; i < 6; i++)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(f[i][0]), "=r"(f[i][1]), "=r"(f[i][2]), "=r"(f[i][3])
                         : "r"((unsigned)__cvta_generic_to_shared(tile + step % 4 * 192 + i * 32 + threadIdx.x % 32)));
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const unsigned *a = f[i / 4], *b = f[4 + i % 4 / 2] + i % 2 * 2;
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
                "{%0,%1,%2,%3};"
                : "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
        }
    }
    for (int i = 0; i < 64; i++) data[i * 512 + threadIdx.x] = c[i / 4][i % 4];
}

// Needs whole warpgroups.
LOOP_KERNEL(wgmma_gemm) {
    __shared__ __align__(1024) uint4 tile[1024];
    const unsigned long long descriptor = __cvta_generic_to_shared(tile) >> 4 | 8 << 16 | 16ull << 32;
    float c[32] = {};
    STEPS {
        asm volatile("wgmma.fence.sync.aligned;");
        for (int k = 0; k < 4; k++)
            asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 " ACCUMULATOR ", %32, %33, 1, 1, 1, 0, 0;"
                         : BIND_32(c)
                         : "l"(descriptor + k * 128), "l"(descriptor + 512 + k * 128));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : BIND_32(c));
    }
    for (int i = 0; i < 32; i++) data[i * 512 + threadIdx.x] = c[i];
}
