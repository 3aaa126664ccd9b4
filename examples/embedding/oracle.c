/* Symbolic questions from C: link stridewise::c. */
#include <stdio.h>
#include <stridewise/api/c/oracle.h>

int main(void) {
  char* answer = stridewise_answer(
      "{\"op\": \"collapse\", \"axes\": [0, 1],"
      " \"layout\": {\"shape\": [\"B\", \"H\", \"S\", \"D\"], \"strides\": [\"S*H*D\", \"D\", \"H*D\", 1]}}");
  if (answer == NULL) return 1;
  puts(answer);
  stridewise_free(answer);
  return 0;
}
