/* The work that the CPU leaves to BLAS, LAPACK and FFTW, whose headers need not be installed. */
#ifndef LC_LIBRARIES_H
#define LC_LIBRARIES_H

#include "cpu/cpu.h"

extern const lc_library lc_blas_library, lc_lapack_library, lc_fftw_libraries[2];

/* Routines come in fours. Fortran takes all by address, and then the length of each string. */
#define LC_FORTRAN_NAMES(real, complex) \
  "s" #real "_", "d" #real "_", "c" #complex "_", "z" #complex "_"
#define LC_CALL_FORTRAN(four, dtype, parameters, ...) \
  ((void(*) parameters)(four)[2 * lc_is_complex(dtype) + (lc_part_dtype(dtype) == LC_FLOAT64)])( \
      __VA_ARGS__)
typedef void (*lc_four[4])(void);

typedef struct {
  lc_four gemm, gemv;
  bool searched, found, is_limited;
} lc_blas;

/* The parameters of gemm and gemv. */
#define LC_GEMM \
  (const char *, const char *, int *, int *, int *, const void *, void *, int *, void *, int *, \
   const void *, void *, int *, size_t, size_t)

#define LC_GEMV \
  (const char *, int *, int *, const void *, void *, int *, void *, int *, const void *, void *, \
   int *, size_t)

/* OpenBLAS hangs or ends the process if an allocation fails, so these first see to it that none
   will. The first opens BLAS, if it is there, and fails only for want of memory. The second
   precedes calls. */
bool lc_start_blas(lc_error *error, lc_blas *blas);
bool lc_check_room_for_blas(lc_error *error, const lc_blas *blas);

/* Plain loops stand in for a BLAS that is missing, or has no room. */
void lc_cpu_matmul(lc_backend_env *env, lc_thread_pool *pool, lc_blas *blas,
                   const lc_command *command);

typedef struct {
  lc_four getrf, getrs, potrf, geqrf, orgqr, syevd, geev, gesdd;
  bool found;
} lc_lapack;

bool lc_cpu_decomposition_scratch(lc_error *error, lc_lapack *lapack, const lc_command *command,
                                  size_t *bytes);
void lc_cpu_decompose(lc_thread_pool *pool, const lc_lapack *lapack, const lc_command *command);

void *lc_cpu_plan(lc_backend_env *env, const lc_transform *transform);
void lc_cpu_unplan(void *plan);
bool lc_cpu_transform(lc_backend_env *env, const lc_command *command);

#endif
