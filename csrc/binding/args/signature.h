/* A signature says where a function is stored and what it takes:

     topk(a: real array, k: count, axis?: integer, {axis, smallest: boolean})

   A bare name is a function of the module and a method of its first parameter's types. One after
   "cuda.", "linalg.", "fft." or the private "core." is only in that table, and one after ":" only a
   method. A parameter with "?" may be nil, and "..." stands for any number of them. Options are in
   braces, where a name with no type lets that parameter come by name too.

   A type is one of those in signature.c, a 'word', or several with "|" between them. After "real",
   a complex argument goes to the function's complex form, or is refused if there is none. */
#ifndef LC_SIGNATURE_H
#define LC_SIGNATURE_H

#include "binding/runtime/types.h"

#define LC_MAX_FORMALS 13

/* What a value is, beside the module's own types. */
enum {
  LC_NIL_CLASS = LC_TYPE_COUNT,
  LC_BOOLEAN_CLASS,
  LC_NUMBER_CLASS,
  LC_STRING_CLASS,
  LC_TABLE_CLASS,
  LC_COMPLEX_CLASS,
  LC_FUNCTION_CLASS,
  LC_ADDRESS_CLASS,
  LC_FREED_CLASS,
  LC_FOREIGN_CLASS
};

/* What is asked of a value beyond its class. */
typedef enum {
  LC_NO_RULE,
  LC_INTEGER_RULE,
  LC_COUNT_RULE,
  LC_SHAPE_RULE,
  LC_INTEGERS_RULE,
  LC_REDUCED_RULE,
  LC_TEXT_RULE,
  LC_DTYPE_RULE,
  LC_WORD_RULE,
  LC_LIST_RULE,
  LC_VECTOR_RULE,
  LC_MATRIX_RULE,
  LC_OPERAND_OUT_RULE
} lc_rule;

/* What a primitive gets in place of a table, a number or a name. */
typedef enum { LC_AS_IS, LC_TO_VALUES, LC_TO_INDICES, LC_TO_ARRAYS, LC_TO_DEVICE } lc_conversion;

/* Part of a signature's text, which has to outlive it. */
typedef struct {
  const char *start;
  int length;
} lc_words;

typedef struct {
  lc_words name, type;
  unsigned classes, ruled; /* LC_ON bits: those that it takes, and those that the rule is for */
  lc_rule rule;
  lc_conversion conversion;
  bool optional, is_real, by_name;
} lc_formal;

typedef struct {
  lc_words table, name;
  int required;          /* the last slot that may not be left out */
  int positional, count; /* the options follow the positional ones, and then any "..." */
  bool is_method, has_options, has_rest, options_follow_rest;
  lc_formal formals[LC_MAX_FORMALS + 1];
} lc_signature;

/* These two return false for text that is malformed. */
bool lc_parse_signature(const char *text, lc_signature *signature);
bool lc_parse_type(const char **text, lc_formal *formal);

bool lc_spells(lc_words words, const char *text, size_t length);
/* The place of a 'word' among those of the type, or -1. */
int lc_find_word(const lc_formal *formal, const char *text, size_t length);

/* For errors: "integer or 'all'", "a, axis?, {axis, keep}" and "axis, keep". */
lc_text lc_type_text(const lc_formal *formal);
lc_text lc_usage_text(const lc_signature *signature);
lc_text lc_options_text(const lc_signature *signature);

#endif
