/* The work for which a library makes a plan ahead. These have no padding, and what a kind does not
   use is 0, so memcmp compares them. */
#ifndef LC_ROUTINE_H
#define LC_ROUTINE_H

#include "shared/dtype.h"

typedef enum { LC_FORWARD, LC_BACKWARD, LC_FROM_REAL, LC_TO_REAL } lc_direction;

/* Fourier transforms, not scaled. Real values have length / 2 + 1 complex ones along the last
   dimension, which the way back overwrites. */
typedef struct {
  lc_direction direction;
  lc_dtype part;
  int64_t rank, batch, lengths[3];
} lc_transform;

/* A dimension of length 1 has the stride that it would have in a contiguous array. */
typedef struct {
  int64_t ndim, dim[5], stride[5];
} lc_strided;

/* The operands of a network's convolution. It writes the first, or either other's gradient. */
enum { LC_CONV_OUTPUT, LC_CONV_INPUT, LC_CONV_WEIGHT, LC_CONV_OPERANDS };

/* Over two or three dimensions, with the batch and the channels before them. */
typedef struct {
  lc_strided operands[LC_CONV_OPERANDS];
  int64_t written, stride[3], padding[3], dilation[3];
} lc_convolution;

/* The operands of attention: batch, heads, length, width. The statistics are float32, with a width
   of 1. With LC_COTANGENT it writes those after that, and otherwise the first two. */
enum {
  LC_ATTENDED,
  LC_STATISTICS, /* each query's logsumexp */
  LC_QUERIES,
  LC_KEYS,
  LC_VALUES,
  LC_BIAS,   /* it broadcasts to the scores */
  LC_PLACES, /* int32, with the rows below */
  LC_COTANGENT,
  LC_QUERY_GRADIENT,
  LC_KEY_GRADIENT,
  LC_VALUE_GRADIENT,
  LC_ATTENTION_OPERANDS
};

/* For each of the batch: how many of its queries and keys count. Then, for packed operands and with
   one more at the end, the element at which it begins in those that are shaped like each of these.
 */
enum { LC_QUERY_COUNTS, LC_KEY_COUNTS, LC_QUERY_STARTS, LC_KEY_STARTS, LC_STATISTIC_STARTS };

typedef enum { LC_NOT_CAUSAL, LC_ALIGN_FIRST, LC_ALIGN_LAST } lc_causality;

/* An operand that is absent has no dimensions. */
typedef struct {
  lc_strided operands[LC_ATTENTION_OPERANDS];
  int64_t causality, is_packed;
} lc_attention;

typedef struct {
  enum lc_routine_kind { LC_FOURIER, LC_CONVOLUTION, LC_ATTENTION } kind;
  lc_dtype dtype;
  union {
    lc_attention attention; /* first, so that an initializer clears all */
    lc_convolution convolution;
    lc_transform transform;
  };
} lc_routine;

#endif
