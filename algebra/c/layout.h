/* Constant layouts for C. Link stridewise::layout_c, which needs only the C++ runtime.
 *
 * Every function may be called from any thread, and none throws. A result may be the same object as an argument.
 * It is written only with STRIDEWISE_YES. spec/layouts.md gives each operation's meaning. */
#ifndef STRIDEWISE_LAYOUT_H
#define STRIDEWISE_LAYOUT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STRIDEWISE_MAX_RANK 64

/* The address of an index is offset + index[0]*strides[0] + ..., in elements. */
typedef struct stridewise_layout {
  int rank;
  int64_t offset;
  int64_t shape[STRIDEWISE_MAX_RANK];
  int64_t strides[STRIDEWISE_MAX_RANK];
} stridewise_layout;

/* The same numbers as the command's exit statuses. */
typedef enum stridewise_status {
  STRIDEWISE_YES = 0,
  STRIDEWISE_NO = 1,        /* there is no such view, or the property does not hold */
  STRIDEWISE_BAD_INPUT = 2, /* also an overflow */
  STRIDEWISE_UNKNOWN = 3    /* the work budget or the memory ran out */
} stridewise_status;

/* The cause of this thread's last STRIDEWISE_BAD_INPUT or STRIDEWISE_UNKNOWN. */
const char* stridewise_last_error(void);

/* With null strides the layout is dense, as in DLPack. */
stridewise_status stridewise_make(int rank, const int64_t* shape, const int64_t* strides, int64_t offset,
                                  stridewise_layout* result);

/* Views. In a new shape one size may be -1. A slice is Python's; for a bound left out, pass INT64_MIN or INT64_MAX. */
stridewise_status stridewise_reshape(const stridewise_layout* from, int rank, const int64_t* shape,
                                     stridewise_layout* result);
stridewise_status stridewise_collapse(const stridewise_layout* from, int first, int last, stridewise_layout* result);
stridewise_status stridewise_split(const stridewise_layout* from, int axis, int count, const int64_t* sizes,
                                   stridewise_layout* result);
stridewise_status stridewise_transpose(const stridewise_layout* from, const int* order, stridewise_layout* result);
stridewise_status stridewise_broadcast(const stridewise_layout* from, int rank, const int64_t* shape,
                                       stridewise_layout* result);
stridewise_status stridewise_slice(const stridewise_layout* from, int axis, int64_t start, int64_t stop, int64_t step,
                                   stridewise_layout* result);
stridewise_status stridewise_pick(const stridewise_layout* from, int axis, int64_t index, stridewise_layout* result);
stridewise_status stridewise_flip(const stridewise_layout* from, int axis, stridewise_layout* result);
stridewise_status stridewise_squeeze(const stridewise_layout* from, int axis, stridewise_layout* result);
stridewise_status stridewise_unsqueeze(const stridewise_layout* from, int axis, stridewise_layout* result);
stridewise_status stridewise_diagonal(const stridewise_layout* from, int rows, int columns, int64_t shift,
                                      stridewise_layout* result);
stridewise_status stridewise_window(const stridewise_layout* from, int axis, int64_t width, int64_t step,
                                    stridewise_layout* result);
stridewise_status stridewise_tile(const stridewise_layout* from, const int64_t* sizes, stridewise_layout* result);
stridewise_status stridewise_coalesce(const stridewise_layout* from, stridewise_layout* result);

/* The algebra. The last `*tile_rank` axes of a tiling run within a tile. */
stridewise_status stridewise_compose(const stridewise_layout* outer, const stridewise_layout* inner,
                                     stridewise_layout* result);
stridewise_status stridewise_inverse(const stridewise_layout* layout, stridewise_layout* result);
stridewise_status stridewise_left_inverse(const stridewise_layout* layout, stridewise_layout* result);
stridewise_status stridewise_right_inverse(const stridewise_layout* layout, stridewise_layout* result);
stridewise_status stridewise_complement(const stridewise_layout* layout, int64_t capacity, stridewise_layout* result);
stridewise_status stridewise_divide(const stridewise_layout* from, const stridewise_layout* tiler,
                                    stridewise_layout* result, int* tile_rank);
stridewise_status stridewise_product(const stridewise_layout* block, const stridewise_layout* grid,
                                     stridewise_layout* result, int* tile_rank);

/* Questions. The arrays that receive indices or an order need an entry for each axis, and may be null. */
stridewise_status stridewise_equal(const stridewise_layout* a, const stridewise_layout* b);
stridewise_status stridewise_in_bounds(const stridewise_layout* layout, int64_t capacity);
stridewise_status stridewise_is_aligned(const stridewise_layout* layout, int64_t width);
stridewise_status stridewise_dense_order(const stridewise_layout* layout, int* order);
/* STRIDEWISE_NO for an empty layout. */
stridewise_status stridewise_span(const stridewise_layout* layout, int64_t* lowest, int64_t* highest);
/* With a null `other`: whether two indices of `layout` share an address. */
stridewise_status stridewise_overlap(const stridewise_layout* layout, const stridewise_layout* other, int64_t* first,
                                     int64_t* second);

#ifdef __cplusplus
}
#endif

#endif
