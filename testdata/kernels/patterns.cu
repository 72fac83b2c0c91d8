// Access patterns whose costs the CUDA programming guide gives. tests/unit/pattern_test.c has the answers.
#define KERNEL extern "C" __global__ void

template <int Pitch, bool Swizzled>
__device__ void transpose(const float *in, float *out) {
    __shared__ float tile[32][Pitch];
    const int x = threadIdx.x, y = threadIdx.y;
    tile[y][Swizzled ? x ^ y : x] = in[(blockIdx.y * 32 + y) * 1024 + blockIdx.x * 32 + x];
    __syncthreads();
    out[(blockIdx.x * 32 + y) * 1024 + blockIdx.y * 32 + x] = tile[x][Swizzled ? y ^ x : y];
}

KERNEL transpose_plain(const float *in, float *out) { transpose<32, false>(in, out); }
KERNEL transpose_padded(const float *in, float *out) { transpose<33, false>(in, out); }
KERNEL transpose_swizzled(const float *in, float *out) { transpose<32, true>(in, out); }

// A strided load and store, then a shared load and a global store that are not.
template <typename T, int Stride>
__device__ void strided(const T *in, T *out) {
    __shared__ T buffer[1024];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    buffer[threadIdx.x * Stride] = in[i * Stride];
    __syncthreads();
    out[i] = buffer[threadIdx.x + 32];
}

KERNEL stride_1(const float *in, float *out) { strided<float, 1>(in, out); }
KERNEL stride_2(const float *in, float *out) { strided<float, 2>(in, out); }
KERNEL stride_4(const float *in, float *out) { strided<float, 4>(in, out); }
KERNEL stride_32(const float *in, float *out) { strided<float, 32>(in, out); }
KERNEL vector_2(const float2 *in, float2 *out) { strided<float2, 1>(in, out); }
KERNEL vector_4(const float4 *in, float4 *out) { strided<float4, 1>(in, out); }
KERNEL vector_4_stride_2(const float4 *in, float4 *out) { strided<float4, 2>(in, out); }

KERNEL broadcast(const float *in, float *out) {
    __shared__ float buffer[256];
    buffer[threadIdx.x] = in[blockIdx.x];
    __syncthreads();
    out[threadIdx.x] = buffer[threadIdx.x / 32];
}

struct particle {
    float x, y, z;
};

KERNEL array_of_structures(const particle *in, float *out) { out[threadIdx.x] = in[threadIdx.x].y; }
KERNEL structure_of_arrays(const float *y, float *out) { out[threadIdx.x] = y[threadIdx.x]; }
KERNEL stride_by_argument(const float *in, float *out, int stride) { out[threadIdx.x] = in[threadIdx.x * stride]; }
KERNEL gather(const float *in, float *out, const int *index) { out[threadIdx.x] = in[index[threadIdx.x]]; }

KERNEL one_lane(const float *in, float *out) {
    if (threadIdx.x % 32 == 0) out[threadIdx.x * 64] = in[threadIdx.x * 64];
}

KERNEL tiled_gemm(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[16][16], b_tile[16][16];
    const int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int step = 0; step < n; step += 16) {
        a_tile[threadIdx.y][threadIdx.x] = a[row * n + step + threadIdx.x];
        b_tile[threadIdx.y][threadIdx.x] = b[(step + threadIdx.y) * n + column];
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < 16; k++) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
