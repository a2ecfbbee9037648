/* Makes NVRTC tell the types of a kernel's parameters, typedefs resolved: they become the codes of
   backend.h, in the mangled name of lc_signature. The compiler's caller supplies the constants, and
   the specialisations for single numbers. Names have a prefix, to be safe from users' macros. */
template <int lc_n> struct lc_number { static constexpr int lc_value = lc_n; };

template <class lc_t> struct lc_type_code : lc_number<lc_unknown> {};
template <> struct lc_type_code<void> : lc_number<lc_void> {};
template <class lc_t>
struct lc_type_code<const lc_t>
    : lc_number<lc_type_code<lc_t>::lc_value +
                (lc_type_code<lc_t>::lc_value % lc_pointer < lc_const ? lc_const : 0)> {};
template <class lc_t> struct lc_type_code<volatile lc_t> : lc_type_code<lc_t> {};
template <class lc_t> struct lc_type_code<const volatile lc_t> : lc_type_code<const lc_t> {};
template <class lc_t>
struct lc_type_code<lc_t *> : lc_number<(lc_type_code<lc_t>::lc_value % lc_lane < 3 * lc_pointer
                                             ? lc_type_code<lc_t>::lc_value + lc_pointer
                                             : lc_type_code<lc_t>::lc_value)> {};
template <class lc_t> struct lc_type_code<lc_t *const> : lc_type_code<lc_t *> {};
template <class lc_t> struct lc_type_code<lc_t *__restrict__> : lc_type_code<lc_t *> {};

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

#define LC_PAIR(pair, half) \
  template <> struct lc_type_code<pair> : lc_number<lc_type_code<half>::lc_value + lc_lane> {};
#define LC_VECTOR(name, lanes) \
  template <> \
  struct lc_type_code<name##lanes> \
      : lc_number<lc_type_code<decltype(name##lanes::x)>::lc_value + (lanes - 1) * lc_lane> {};
#define LC_VECTORS(name) \
  LC_VECTOR(name, 1) \
  LC_VECTOR(name, 2) \
  LC_VECTOR(name, 3) \
  LC_VECTOR(name, 4)
#define LC_ALL_VECTORS \
  LC_PAIR(__half2, __half) \
  LC_PAIR(__nv_bfloat162, __nv_bfloat16) \
  LC_VECTORS(char) \
  LC_VECTORS(uchar) \
  LC_VECTORS(short) \
  LC_VECTORS(ushort) \
  LC_VECTORS(int) \
  LC_VECTORS(uint) \
  LC_VECTORS(long) \
  LC_VECTORS(ulong) \
  LC_VECTORS(longlong) \
  LC_VECTORS(ulonglong) \
  LC_VECTORS(float) \
  LC_VECTORS(double)

template <int... lc_n> struct lc_codes {};
template <class... lc_t>
__device__ lc_codes<lc_type_code<lc_t>::lc_value...> lc_codes_of(void (*)(lc_t...));
template <class lc_t> __global__ void lc_signature() {}
