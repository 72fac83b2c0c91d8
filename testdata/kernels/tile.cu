// Two everyday kernels: a stream with a guard, and a tiled product with shared memory, barriers and a loop.
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

template <int TILE> __global__ void product(int n, const float *a, const float *b, float *c) {
    __shared__ float rows[TILE][TILE];
    __shared__ float columns[TILE][TILE];
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    float sum = 0;
#pragma unroll 1
    for (int start = 0; start < n; start += TILE) {
        rows[threadIdx.y][threadIdx.x] = a[y * n + start + threadIdx.x];
        columns[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += rows[threadIdx.y][k] * columns[k][threadIdx.x];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

template __global__ void product<8>(int, const float *, const float *, float *);
