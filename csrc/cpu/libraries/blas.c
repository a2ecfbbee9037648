/* Opening BLAS, which counts on getting all the memory that it asks for. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include <sched.h>
#include <sys/mman.h>

#include "cpu/libraries/libraries.h"

/* What OpenBLAS maps, mostly never to touch it: its code, a buffer for each thread that uses it, a
   stack for each of its own, and records that last for one call. */
#define MIB ((size_t)1 << 20)
#define FOR_CODE (64 * MIB)
#define FOR_A_BUFFER (129 * MIB)
#define FOR_A_STACK (9 * MIB)
#define FOR_A_CALL (16 * MIB)

const lc_library lc_blas_library = {
    "BLAS",
    "OpenBLAS (libopenblas0 on Debian), or matmul on the CPU is slow",
    {"libflexiblas.so.3", "libblas.so.3", "libopenblas.so.0"},
    (const char *const[]){LC_FORTRAN_NAMES(gemm, gemm), LC_FORTRAN_NAMES(gemv, gemv), NULL}};

static bool check_address_space(lc_error *error, size_t bytes) {
  void *probe =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe != MAP_FAILED) return munmap(probe, bytes) == 0;
  return lc_fail_memory(
      error, "out of memory on cpu: BLAS needs %s of address space%s", lc_bytes_text(bytes).text,
      bytes > FOR_CODE + 2 * FOR_A_BUFFER ? "; a lower OPENBLAS_NUM_THREADS needs less" : "");
}

bool lc_check_room_for_blas(lc_error *error, const lc_blas *blas) {
  return !blas->is_limited || check_address_space(error, FOR_A_CALL);
}

static size_t count_blas_threads(void) {
  cpu_set_t cores;
  int64_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  const char *asked = getenv("OPENBLAS_NUM_THREADS");
  if (!asked) asked = getenv("OMP_NUM_THREADS");
  int64_t cap = asked ? strtoll(asked, NULL, 10) : 0;
  return (size_t)(cap > 0 ? lc_min(cap, count) : count);
}

/* A product that all the threads share makes each take its buffer now, while there is room. */
static bool take_buffers(lc_error *error, const lc_blas *blas, size_t threads) {
  int side = 128, rows = side * (int)threads;
  float *zeros = lc_new(error, 2 * (size_t)rows * (size_t)side, sizeof *zeros);
  if (!zeros) return false;
  LC_CALL_FORTRAN(blas->gemm, LC_FLOAT32, LC_GEMM, "N", "N", &rows, &side, &side,
                  lc_one(LC_FLOAT32), zeros, &rows, zeros, &side, zeros,
                  zeros + (size_t)rows * (size_t)side, &rows, 1, 1);
  free(zeros);
  return true;
}

bool lc_start_blas(lc_error *error, lc_blas *blas) {
  if (blas->searched) return true;
  size_t threads = count_blas_threads(), bytes = FOR_A_BUFFER + FOR_A_CALL;
  if (!lc_is_library_open(&lc_blas_library))
    bytes += FOR_CODE + (threads - 1) * (FOR_A_BUFFER + FOR_A_STACK);
  blas->is_limited = lc_is_address_space_limited();
  if (blas->is_limited && !check_address_space(error, bytes)) return false;
  blas->found = lc_open_library(&(lc_error){0}, &lc_blas_library, blas);
  return blas->searched = !blas->found || !blas->is_limited || take_buffers(error, blas, threads);
}
