"""A kernel with a race and a write out of bounds. A working sanitizer must report it."""

SOURCE = """
extern "C" __global__ void run_planted(int* out) {
  __shared__ volatile int cells[64];
  cells[threadIdx.x] = threadIdx.x;
  out[threadIdx.x + 1] = cells[63 - threadIdx.x];
}
"""

if __name__ == "__main__":
    import cupy

    cupy.cuda.set_allocator(None)
    out = cupy.empty(64, dtype="int32")
    cupy.RawKernel(SOURCE, "run_planted")((1,), (64,), (out,))
    cupy.cuda.runtime.deviceSynchronize()
