// A jump table, a direct call, a call through a pointer, and with -rdc a call to another file.
extern __device__ float elsewhere(float);

__device__ __noinline__ float scale(float x, float *p) {
    return x * p[0];
}

__device__ __noinline__ float shift(float x, float *p) {
    p[1] = x;
    return x + p[2];
}

__device__ float (*operations[])(float, float *) = {scale, shift};

__global__ void dispatch(float *p, int n) {
    float x = p[threadIdx.x];
    switch (n) {
    case 0: x += p[11]; break;
    case 1: x = __sinf(x); break;
    case 2: x *= p[4]; break;
    case 3: x = p[9]; break;
    case 4: p[5] = -x * x; break;
    case 5: x = p[n * 3]; break;
    case 6: p[3] = 1; break;
    case 7: x = p[77]; break;
    }
    x = operations[n & 1](x, p) + scale(x, p);
#ifdef __CUDACC_RDC__
    x = elsewhere(x);
#endif
    p[0] = x;
}
