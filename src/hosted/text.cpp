#include <arpa/inet.h>

#include <cctype>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "hosted/serving.h"
#include "object/imports.h"

// Logging, which goes nowhere, and conversions, which the C library does in the "C" locale.
namespace lockstep::hosted {
namespace {

int discard() { return 0; }
int discard_letter(int letter) { return letter; }
size_t discard_items(const void* /*items*/, size_t /*size*/, size_t count) { return count; }

size_t write_to(int file, const void* /*bytes*/, size_t size) {
  if (file != 1 && file != 2) abandon(Fault::Kind::impurity, refusal_of("write"));
  return size;
}

int print(char* text, size_t room, const char* format, va_list values) {
  return std::vsnprintf(text, room, format, values);
}

int print_all(char* text, const char* format, va_list values) {
  return print(text, INT32_MAX, format, values);
}

int print_checked(char* text, size_t room, int /*level*/, size_t real_room, const char* format,
                  va_list values) {
  if (room > real_room) abandon(Fault::Kind::heap, "gives `snprintf` more room than there is");
  return print(text, room, format, values);
}

int print_all_checked(char* text, int /*level*/, size_t room, const char* format, va_list values) {
  const int length = print(text, std::min<size_t>(room, INT32_MAX), format, values);
  if (length >= 0 && static_cast<size_t>(length) >= room) {
    abandon(Fault::Kind::heap, "overflows a buffer in `sprintf`");
  }
  return length;
}

int print_new(char** text, const char* format, va_list values) {
  va_list again;
  va_copy(again, values);
  const int length = print(nullptr, 0, format, again);
  va_end(again);
  *text = length < 0 ? nullptr : static_cast<char*>(allocate("asprintf", length + 1L));
  return *text == nullptr ? -1 : print(*text, length + 1L, format, values);
}

int print_new_checked(char** text, int /*level*/, const char* format, va_list values) {
  return print_new(text, format, values);
}

int scan(const char* text, const char* format, va_list values) {
  return std::vsscanf(text, format, values);
}

// The form of a function that takes `...` in place of its last parameter.
template <auto Function, class... Leading>
LOCKSTEP_STAND_IN int variadic(Leading... leading, const char* format, ...) {
  va_list values;
  va_start(values, format);
  int result = 0;
  serve(__builtin_return_address(0), [&] { result = Function(leading..., format, values); });
  va_end(values);
  return result;
}

template <auto Function, class... Leading>
void add_both(StandIns& table, std::string_view with_list, std::string_view with_dots) {
  table.add<Function>(with_list);
  int (*const function)(Leading..., const char*, ...) = variadic<Function, Leading...>;
  table.add_bare(with_dots, function);
}

char* next_token(char* text, const char* separators) {
  return strtok_r(text, separators, &visit().ledger->token);
}

// The C library's own answer is an address that differs from thread to thread.
template <auto Locate>
const void* shared_table() {
  static const void* const table = *Locate();
  return static_cast<const void*>(&table);
}

}  // namespace

void add_text(StandIns& table) {
  table.add_bare(
      "printf fprintf vprintf vfprintf __printf_chk __fprintf_chk __vprintf_chk __vfprintf_chk "
      "puts fputs fflush perror setbuf setvbuf isatty syslog vsyslog __syslog_chk __vsyslog_chk "
      "openlog closelog",
      discard);
  table.add_bare("putchar putc fputc", discard_letter);
  table.add_bare("fwrite", discard_items);
  table.add<write_to>("write");
  add_both<print, char*, size_t>(table, "vsnprintf", "snprintf");
  add_both<print_all, char*>(table, "vsprintf", "sprintf");
  add_both<print_checked, char*, size_t, int, size_t>(table, "__vsnprintf_chk", "__snprintf_chk");
  add_both<print_all_checked, char*, int, size_t>(table, "__vsprintf_chk", "__sprintf_chk");
  add_both<print_new, char**>(table, "vasprintf", "asprintf");
  add_both<print_new_checked, char**, int>(table, "__vasprintf_chk", "__asprintf_chk");
  add_both<scan, const char*>(table, "vsscanf __isoc99_vsscanf __isoc23_vsscanf",
                              "sscanf __isoc99_sscanf __isoc23_sscanf");
  table.add<strtol>("strtol strtoll strtoimax __isoc23_strtol __isoc23_strtoll");
  table.add<strtoul>("strtoul strtoull strtoumax __isoc23_strtoul __isoc23_strtoull");
  table.add<strtod>("strtod");
  table.add<strtof>("strtof");
  table.add<atof>("atof");
  table.add<atol>("atoi atol atoll");
  table.add<strerror>("strerror");
  table.add<inet_ntop>("inet_ntop");
  table.add<inet_pton>("inet_pton");
  table.add<next_token>("strtok");
  table.add<shared_table<__ctype_b_loc>>("__ctype_b_loc");
  table.add<shared_table<__ctype_tolower_loc>>("__ctype_tolower_loc");
  table.add<shared_table<__ctype_toupper_loc>>("__ctype_toupper_loc");
}

}  // namespace lockstep::hosted
