// The functions of <cstring>, as part of device_library.hpp. The locale is always "C".
#pragma once

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)

// NOLINTBEGIN(misc-definitions-in-headers)
#define OXSYCL_EXPORT extern "C" [[clang::sycl_external, gnu::always_inline]]

using size_t = __SIZE_TYPE__;

// Only code that is compiled with -fno-builtin calls the first three. They become the same
// intrinsics that other code gets at once.
OXSYCL_EXPORT void *memcpy(void *to, const void *from, size_t size) {
  return __builtin_memcpy(to, from, size);
}

OXSYCL_EXPORT void *memmove(void *to, const void *from, size_t size) {
  return __builtin_memmove(to, from, size);
}

OXSYCL_EXPORT void *memset(void *to, int byte, size_t size) {
  return __builtin_memset(to, byte, size);
}

OXSYCL_EXPORT int memcmp(const void *left, const void *right, size_t size) {
  const auto *a = static_cast<const unsigned char *>(left);
  const auto *b = static_cast<const unsigned char *>(right);
  for (; size != 0; --size, ++a, ++b)
    if (*a != *b) return *a - *b;
  return 0;
}

OXSYCL_EXPORT const void *memchr(const void *memory, int byte, size_t size) {
  const auto *bytes = static_cast<const char *>(memory);
  for (size_t at = 0; at < size; ++at)
    if (bytes[at] == char(byte)) return bytes + at;
  return nullptr;
}

OXSYCL_EXPORT size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

OXSYCL_EXPORT size_t strnlen(const char *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length] != 0) ++length;
  return length;
}

OXSYCL_EXPORT char *strcpy(char *to, const char *from) {
  size_t at = 0;
  for (; from[at] != 0; ++at) to[at] = from[at];
  to[at] = 0;
  return to;
}

OXSYCL_EXPORT char *strncpy(char *to, const char *from, size_t size) {
  const size_t length = strnlen(from, size);
  for (size_t at = 0; at < size; ++at) to[at] = at < length ? from[at] : '\0';
  return to;
}

OXSYCL_EXPORT char *strncat(char *to, const char *from, size_t most) {
  char *end = to + strlen(to);
  for (size_t at = 0; at < most && from[at] != 0; ++at) *end++ = from[at];
  *end = 0;
  return to;
}

OXSYCL_EXPORT char *strcat(char *to, const char *from) { return strncat(to, from, __SIZE_MAX__); }

OXSYCL_EXPORT int strncmp(const char *left, const char *right, size_t most) {
  for (size_t at = 0; at < most; ++at) {
    const unsigned char a = left[at], b = right[at];
    if (a != b || a == 0) return a - b;
  }
  return 0;
}

OXSYCL_EXPORT int strcmp(const char *left, const char *right) {
  return strncmp(left, right, __SIZE_MAX__);
}

OXSYCL_EXPORT int strcoll(const char *left, const char *right) { return strcmp(left, right); }

OXSYCL_EXPORT size_t strxfrm(char *to, const char *from, size_t size) {
  const size_t length = strlen(from);
  if (length < size) strncpy(to, from, length + 1);
  return length;
}

OXSYCL_EXPORT const char *strchr(const char *text, int letter) {
  for (size_t at = 0;; ++at) {
    if (text[at] == char(letter)) return text + at;
    if (text[at] == 0) return nullptr;
  }
}

OXSYCL_EXPORT const char *strrchr(const char *text, int letter) {
  for (size_t end = strlen(text) + 1; end != 0; --end)
    if (text[end - 1] == char(letter)) return text + end - 1;
  return nullptr;
}

OXSYCL_EXPORT size_t strspn(const char *text, const char *letters) {
  size_t length = 0;
  while (text[length] != 0 && strchr(letters, text[length])) ++length;
  return length;
}

OXSYCL_EXPORT size_t strcspn(const char *text, const char *letters) {
  size_t length = 0;
  // The search also finds the terminator of `letters`, so the loop stops at that of `text`.
  while (!strchr(letters, text[length])) ++length;
  return length;
}

OXSYCL_EXPORT const char *strpbrk(const char *text, const char *letters) {
  const char *found = text + strcspn(text, letters);
  return *found != 0 ? found : nullptr;
}

OXSYCL_EXPORT const char *strstr(const char *text, const char *part) {
  const size_t length = strlen(part);
  for (size_t at = 0;; ++at) {
    if (strncmp(text + at, part, length) == 0) return text + at;
    if (text[at] == 0) return nullptr;
  }
}

/// `strtok` itself is left out, because all work-items would share its state.
OXSYCL_EXPORT char *strtok_r(char *text, const char *separators, char **rest) {
  char *token = text ? text : *rest;
  token += strspn(token, separators);
  *rest = token + strcspn(token, separators);
  if (*token == 0) return nullptr;
  if (**rest != 0) *(*rest)++ = 0;
  return token;
}
// NOLINTEND(misc-definitions-in-headers)

#endif
