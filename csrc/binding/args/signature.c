#include "binding/args/signature.h"

#include <stdio.h>
#include <string.h>

#define DENSE LC_ON(LC_ARRAY)
#define NUMBER LC_ON(LC_NUMBER_CLASS)
#define STRING LC_ON(LC_STRING_CLASS)
#define TABLE LC_ON(LC_TABLE_CLASS)
#define VALUE (NUMBER | LC_ON(LC_BOOLEAN_CLASS) | LC_ON(LC_COMPLEX_CLASS))
#define OBJECT (LC_ON(LC_TYPE_COUNT) - 1)

typedef struct {
  const char *name, *description;
  unsigned classes;
  lc_rule rule;
  lc_conversion conversion;
} type_row;

#define OWN_TYPE(id, name, description, ...) {name, description, LC_ON(id)},
static const type_row types[] = {
    {"any", "value", ~0U & ~LC_ON(LC_COMPLEX_CLASS)},
    {"array", "array", LC_ON_ARRAYS},
    {"dense", "dense array", DENSE},
    {"vector", "dense array", DENSE, LC_VECTOR_RULE},
    {"matrix", "dense array", DENSE, LC_MATRIX_RULE}, /* or a batch of them */
    {"out", "array for the result", LC_ON_ARRAYS},
    /* For where Lua or Python would take another operand: unless named, it has to be one. */
    {"operand_out", "array for the result", LC_ON_ARRAYS, LC_OPERAND_OUT_RULE},
    {"operand", "array or number", LC_ON_ARRAYS | VALUE, LC_NO_RULE, LC_TO_VALUES},
    {"value", "number or boolean", VALUE, LC_NO_RULE, LC_TO_VALUES},
    {"boolean", "boolean", LC_ON(LC_BOOLEAN_CLASS)},
    {"number", "number", NUMBER},
    {"complex", "complex number", LC_ON(LC_COMPLEX_CLASS)},
    {"integer", "integer", NUMBER, LC_INTEGER_RULE},
    {"count", "integer", NUMBER, LC_COUNT_RULE},
    {"shape", "integer or list of integers", NUMBER | TABLE, LC_SHAPE_RULE},
    {"integers", "integer or list of integers", NUMBER | TABLE, LC_INTEGERS_RULE},
    /* Axes, or false where options that have none stood in their place. */
    {"reduced", "integer or list of integers", NUMBER | TABLE, LC_REDUCED_RULE},
    {"bytes", "string", STRING},
    {"string", "string", STRING, LC_TEXT_RULE},
    {"device", "string", STRING, LC_TEXT_RULE, LC_TO_DEVICE},
    {"dtype", "dtype", STRING, LC_DTYPE_RULE},
    {"table", "table", TABLE},
    {"list", "list", TABLE, LC_LIST_RULE},
    {"index_list", "list", TABLE, LC_LIST_RULE, LC_TO_INDICES},
    {"array_list", "list", TABLE, LC_LIST_RULE, LC_TO_ARRAYS},
    {"function", "function", LC_ON(LC_FUNCTION_CLASS)},
    {"callable", "function", LC_ON(LC_FUNCTION_CLASS) | LC_ON(LC_GRAPH) | LC_ON(LC_FUNCTION)},
    {"address", "light userdata", LC_ON(LC_ADDRESS_CLASS)},
    {"freed", "array", LC_ON(LC_FREED_CLASS)},
    {"freeable", "array", (OBJECT & ~LC_ON(LC_FUNCTION)) | LC_ON(LC_FREED_CLASS)},
    LC_TYPES(OWN_TYPE)};

bool lc_spells(lc_words words, const char *text, size_t length) {
  return (size_t)words.length == length && memcmp(words.start, text, length) == 0;
}

static bool skip(const char **text, const char *expected) {
  *text += strspn(*text, " \n");
  bool found = strncmp(*text, expected, strlen(expected)) == 0;
  if (found) *text += strlen(expected);
  return found;
}

static lc_words take(const char **text, size_t length) {
  *text += length;
  return (lc_words){*text - length, (int)length};
}

static lc_words take_name(const char **text) {
  skip(text, "");
  return take(text, strspn(*text, "abcdefghijklmnopqrstuvwxyz0123456789_"));
}

/* One of the types between the bars, whose `words` are its name or what is in its quotes. */
static const type_row *take_type(const char **text, lc_words *words) {
  static const type_row word = {NULL, NULL, STRING, LC_WORD_RULE};
  if (skip(text, "'")) {
    *words = take(text, strcspn(*text, "'"));
    return skip(text, "'") ? &word : NULL;
  }
  *words = take_name(text);
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    if (lc_spells(*words, types[i].name, strlen(types[i].name))) return &types[i];
  return NULL;
}

bool lc_parse_type(const char **text, lc_formal *formal) {
  formal->is_real = skip(text, "real ");
  formal->type.start = *text;
  do {
    const type_row *type = take_type(text, &(lc_words){0});
    if (!type || (type->rule && formal->rule && type->rule != formal->rule)) return false;
    formal->classes |= type->classes;
    formal->ruled |= type->rule ? type->classes : 0;
    formal->rule = type->rule ? type->rule : formal->rule;
    if (type->conversion && !formal->is_real) formal->conversion = type->conversion;
    formal->type.length = (int)(*text - formal->type.start);
  } while (skip(text, "|"));
  if (formal->optional) formal->classes |= LC_ON(LC_NIL_CLASS);
  return true;
}

static bool parse_formal(const char **text, lc_signature *signature, bool is_option) {
  lc_formal formal = {take_name(text), .optional = is_option, .by_name = is_option};
  formal.optional |= skip(text, "?");
  if (skip(text, ":")) {
    if (signature->count == LC_MAX_FORMALS || !lc_parse_type(text, &formal)) return false;
    signature->formals[signature->count++] = formal;
    if (!formal.optional) signature->required = signature->count;
    signature->positional += !is_option;
    return true;
  }
  for (lc_formal *known = signature->formals; known < signature->formals + signature->count;
       known++)
    if (lc_spells(known->name, formal.name.start, (size_t)formal.name.length))
      return known->by_name = is_option;
  return false;
}

static bool parse_part(const char **text, lc_signature *signature, lc_formal *rest) {
  if (skip(text, "...:")) return signature->has_rest = lc_parse_type(text, rest);
  if (!skip(text, "{")) return parse_formal(text, signature, false);
  signature->has_options = true;
  signature->options_follow_rest = signature->has_rest;
  do {
    if (!parse_formal(text, signature, true)) return false;
  } while (skip(text, ","));
  return skip(text, "}");
}

bool lc_parse_signature(const char *text, lc_signature *signature) {
  lc_formal rest = {{"...", 3}};
  *signature = (lc_signature){0};
  signature->is_method = skip(&text, ":");
  signature->name = take_name(&text);
  if (skip(&text, ".")) {
    signature->table = signature->name;
    signature->name = take_name(&text);
  } else if (!signature->is_method) {
    signature->table = (lc_words){"cuda", 4};
    signature->is_method = true;
  }
  if (!skip(&text, "(")) return false;
  if (skip(&text, ")")) return true;
  do {
    if (!parse_part(&text, signature, &rest)) return false;
  } while (skip(&text, ","));
  signature->formals[signature->count] = rest;
  return skip(&text, ")");
}

int lc_find_word(const lc_formal *formal, const char *text, size_t length) {
  const char *next = formal->type.start;
  lc_words words;
  int place = 0;
  do {
    if (take_type(&next, &words)->name) continue;
    if (lc_spells(words, text, length)) return place;
    place++;
  } while (skip(&next, "|"));
  return -1;
}

static void append(lc_text *to, const char *before, lc_words words, const char *after) {
  size_t used = strlen(to->text);
  snprintf(to->text + used, sizeof to->text - used, "%s%.*s%s", before, words.length, words.start,
           after);
}

lc_text lc_type_text(const lc_formal *formal) {
  lc_text result = {""};
  const char *next = formal->type.start;
  do {
    lc_words words;
    const type_row *type = take_type(&next, &words);
    char *earlier = strstr(result.text, " or ");
    if (earlier) memmove(earlier + 1, earlier + 3, strlen(earlier + 2));
    if (earlier) *earlier = ',';
    append(&result, result.text[0] ? " or " : "", (lc_words){""},
           type->name ? type->description : "");
    if (!type->name) append(&result, "'", words, "'");
  } while (skip(&next, "|"));
  return result;
}

lc_text lc_options_text(const lc_signature *signature) {
  lc_text result = {""};
  for (int i = 0; i < signature->count; i++)
    if (signature->formals[i].by_name)
      append(&result, result.text[0] ? ", " : "", signature->formals[i].name, "");
  return result;
}

lc_text lc_usage_text(const lc_signature *signature) {
  lc_text result = {""};
  for (const lc_formal *formal = signature->formals;
       formal < signature->formals + signature->positional; formal++)
    append(&result, result.text[0] ? ", " : "", formal->name, formal->optional ? "?" : "");
  lc_text options = lc_options_text(signature);
  if (signature->has_options)
    append(&result, result.text[0] ? ", {" : "{",
           (lc_words){options.text, (int)strlen(options.text)}, "}");
  return result;
}
