#pragma once

/// For a function whose loops run over whole weights. The loader picks the copy that the processor can run.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define STRIDEWISE_VECTORISED [[gnu::target_clones("avx2", "default"), gnu::optimize("O3")]]
#else
#define STRIDEWISE_VECTORISED
#endif
