/* Constant layouts from C: link stridewise::layout_c. */
#include <inttypes.h>
#include <stdio.h>
#include <stridewise/algebra/c/layout.h>

int main(void) {
  stridewise_layout rows, flat;
  stridewise_make(2, (int64_t[]){4, 6}, (int64_t[]){8, 1}, 0, &rows);
  if (stridewise_reshape(&rows, 1, (int64_t[]){-1}, &flat) == STRIDEWISE_NO) puts("padded rows need a copy");

  stridewise_layout heads;
  stridewise_layout batched;
  if (stridewise_make(4, (int64_t[]){2, 20, 12, 4}, NULL, 0, &heads) != STRIDEWISE_YES ||
      stridewise_transpose(&heads, (int[]){0, 2, 1, 3}, &heads) != STRIDEWISE_YES) {
    fputs(stridewise_last_error(), stderr);
    return 1;
  }
  if (stridewise_collapse(&heads, 0, 1, &batched) == STRIDEWISE_NO) puts("two sequences need a copy");

  if (stridewise_slice(&heads, 0, 1, 2, 1, &heads) == STRIDEWISE_YES &&
      stridewise_collapse(&heads, 0, 1, &batched) == STRIDEWISE_YES) {
    printf("one has batch stride %" PRId64 " at offset %" PRId64 "\n", batched.strides[0], batched.offset);
  }
  if (stridewise_reshape(&heads, 1, (int64_t[]){7}, &batched) == STRIDEWISE_BAD_INPUT) puts(stridewise_last_error());
  return 0;
}
