/* Makes NVRTC tell types, typedefs resolved, as numbers in the mangled name of lc_signature: the
   code of each, as in backend.h, then the size and then the alignment of each, or of what it points
   to. The constants and LC_SCALARS come as flags. Names have a prefix, to be safe from macros. */
template <int lc_n> struct lc_number { static constexpr int lc_value = lc_n; };

template <class lc_t> struct lc_type_code;
template <class lc_t, bool = __is_enum(lc_t)> struct lc_other_code : lc_number<LC_STRUCT> {};
template <class lc_t> struct lc_other_code<lc_t, true> : lc_type_code<__underlying_type(lc_t)> {};

template <class lc_t> struct lc_type_code : lc_other_code<lc_t> {};
template <> struct lc_type_code<void> : lc_number<LC_VOID> {};
template <class lc_t>
struct lc_type_code<const lc_t>
    : lc_number<lc_type_code<lc_t>::lc_value +
                (lc_type_code<lc_t>::lc_value % LC_POINTER < LC_CONST ? LC_CONST : 0)> {};
template <class lc_t> struct lc_type_code<volatile lc_t> : lc_type_code<lc_t> {};
template <class lc_t> struct lc_type_code<const volatile lc_t> : lc_type_code<const lc_t> {};
template <class lc_t>
struct lc_type_code<lc_t *> : lc_number<(lc_type_code<lc_t>::lc_value % LC_LANE < 3 * LC_POINTER
                                             ? lc_type_code<lc_t>::lc_value + LC_POINTER
                                             : lc_type_code<lc_t>::lc_value)> {};
template <class lc_t> struct lc_type_code<lc_t *const> : lc_type_code<lc_t *> {};
template <class lc_t> struct lc_type_code<lc_t *__restrict__> : lc_type_code<lc_t *> {};
template <class lc_t> struct lc_type_code<lc_t &> : lc_type_code<lc_t *> {};
#define LC_ARRAYS_OF(qualifier) \
  template <class lc_t, size_t lc_n> \
  struct lc_type_code<qualifier lc_t[lc_n]> : lc_type_code<qualifier lc_t> {};
LC_ARRAYS_OF()
LC_ARRAYS_OF(const)
LC_ARRAYS_OF(volatile)

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

#define LC_SCALAR(type, code) \
  template <> struct lc_type_code<type> : lc_number<code> {};
LC_SCALARS
LC_SCALAR(char, (char)-1 < 0 ? lc_type_code<signed char>::lc_value
                             : lc_type_code<unsigned char>::lc_value)

#define LC_VECTOR(type, lane, lanes) \
  LC_SCALAR(type, lc_type_code<lane>::lc_value + (lanes - 1) * LC_LANE)
#define LC_VECTORS(name) \
  LC_VECTOR(name##1, decltype(name##1 ::x), 1) \
  LC_VECTOR(name##2, decltype(name##1 ::x), 2) \
  LC_VECTOR(name##3, decltype(name##1 ::x), 3) \
  LC_VECTOR(name##4, decltype(name##1 ::x), 4)
LC_VECTOR(__half2, __half, 2)
LC_VECTOR(__nv_bfloat162, __nv_bfloat16, 2)
LC_VECTOR(dim3, unsigned, 3)
LC_VECTORS(char)
LC_VECTORS(uchar)
LC_VECTORS(short)
LC_VECTORS(ushort)
LC_VECTORS(int)
LC_VECTORS(uint)
LC_VECTORS(long)
LC_VECTORS(ulong)
LC_VECTORS(longlong)
LC_VECTORS(ulonglong)
LC_VECTORS(float)
LC_VECTORS(double)

/* Void, and a struct that is only declared, count as single bytes. */
template <class lc_t, class = size_t> struct lc_extent {
  static constexpr int lc_size = 1, lc_alignment = 1;
};
template <class lc_t> struct lc_extent<lc_t, decltype(sizeof(lc_t))> {
  static constexpr int lc_size = sizeof(lc_t), lc_alignment = alignof(lc_t);
};
template <class lc_t> struct lc_target : lc_extent<lc_t> {};
template <class lc_t> struct lc_target<lc_t *> : lc_extent<lc_t> {};

template <int... lc_n> struct lc_codes {};
template <class... lc_t>
__device__ lc_codes<lc_type_code<lc_t>::lc_value..., lc_target<lc_t>::lc_size...,
                    lc_target<lc_t>::lc_alignment...>
lc_codes_of(void (*)(lc_t...));
template <class lc_t> __global__ void lc_signature() {}
/* For a variable, the code of its elements and then its size; for a type, its size. */
template <int... lc_n> __global__ void lc_numbers() {}
