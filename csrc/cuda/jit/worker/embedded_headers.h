/* The headers that NVRTC is given: the module's own, and those that stand in for C's and C++'s. */
#ifndef LC_EMBEDDED_HEADERS_H
#define LC_EMBEDDED_HEADERS_H

extern const int lc_header_count;
extern const char *const lc_header_names[], *const lc_header_texts[];

#endif
