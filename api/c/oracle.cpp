#include <cstdlib>
#include <cstring>

#include <stridewise/api/c/oracle.h>
#include <stridewise/api/oracle.hpp>

char* stridewise_answer(const char* request) {
  try {
    return strdup(stridewise::api::answer_line(request != nullptr ? request : "").c_str());
  } catch (...) {
    return nullptr;
  }
}

void stridewise_free(char* answer) { std::free(answer); }
