/* NVRTC has no C library, so everything that it compiles begins with these types. They are spelled
   as the toolkit's headers spell them under NVRTC. A source with its own turns ours off. */
#ifndef LC_OWN_int8_t
typedef signed char int8_t;
#endif
#ifndef LC_OWN_int16_t
typedef short int16_t;
#endif
#ifndef LC_OWN_int32_t
typedef int int32_t;
#endif
#ifndef LC_OWN_int64_t
typedef long long int64_t;
#endif
#ifndef LC_OWN_uint8_t
typedef unsigned char uint8_t;
#endif
#ifndef LC_OWN_uint16_t
typedef unsigned short uint16_t;
#endif
#ifndef LC_OWN_uint32_t
typedef unsigned uint32_t;
#endif
#ifndef LC_OWN_uint64_t
typedef unsigned long long uint64_t;
#endif
#ifndef LC_OWN_intptr_t
typedef long long intptr_t;
#endif
#ifndef LC_OWN_uintptr_t
typedef unsigned long long uintptr_t;
#endif
