// A vector with one element for each axis. Up to rank 8 it allocates nothing, so it can be a constexpr variable.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace stridewise {

template <class T, std::size_t inline_capacity = 8>
class SmallVector {
 public:
  using value_type = T;
  using size_type = std::size_t;
  using iterator = T*;
  using const_iterator = const T*;

  constexpr SmallVector() {
    // A constant may hold no indeterminate value. At run time, clearing the storage would only cost time.
    if (std::is_constant_evaluated()) std::fill_n(inline_, inline_capacity, T());
  }
  constexpr explicit SmallVector(std::size_t count, const T& value = T()) : SmallVector() { resize(count, value); }
  constexpr SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}
  template <class Iterator>
    requires requires(Iterator iterator) { *iterator; }
  constexpr SmallVector(Iterator first, Iterator last) : SmallVector() {
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }
  /// From a std::vector, std::array, std::span or any other range.
  template <class Range>
    requires requires(const Range& range) { static_cast<T>(*range.begin()); }
  constexpr SmallVector(const Range& range) : SmallVector(range.begin(), range.end()) {}

  constexpr SmallVector(const SmallVector& other) : SmallVector() { *this = other; }
  constexpr SmallVector(SmallVector&& other) noexcept : SmallVector() { *this = std::move(other); }
  constexpr ~SmallVector() { delete[] heap_; }

  constexpr SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    if constexpr (std::is_trivial_v<T>) {
      if (!std::is_constant_evaluated() && heap_ == nullptr && other.heap_ == nullptr) {
        __builtin_memcpy(inline_, other.inline_, sizeof inline_);  // A fixed length needs no branch on the rank.
        size_ = other.size_;
        return *this;
      }
    }
    resize_for_overwrite(other.size_);
    std::copy_n(other.data(), other.size_, data());
    return *this;
  }

  constexpr SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    delete[] heap_;
    heap_ = std::exchange(other.heap_, nullptr);
    capacity_ = std::exchange(other.capacity_, inline_capacity);
    size_ = std::exchange(other.size_, 0);
    if (heap_ == nullptr) std::move(other.inline_, other.inline_ + size_, inline_);
    return *this;
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr T* data() { return heap_ != nullptr ? heap_ : inline_; }
  [[nodiscard]] constexpr const T* data() const { return heap_ != nullptr ? heap_ : inline_; }
  [[nodiscard]] constexpr T* begin() { return data(); }
  [[nodiscard]] constexpr const T* begin() const { return data(); }
  [[nodiscard]] constexpr T* end() { return data() + size_; }
  [[nodiscard]] constexpr const T* end() const { return data() + size_; }
  constexpr T& operator[](std::size_t position) { return data()[position]; }
  constexpr const T& operator[](std::size_t position) const { return data()[position]; }
  [[nodiscard]] constexpr T& front() { return data()[0]; }
  [[nodiscard]] constexpr const T& front() const { return data()[0]; }
  [[nodiscard]] constexpr T& back() { return data()[size_ - 1]; }
  [[nodiscard]] constexpr const T& back() const { return data()[size_ - 1]; }

  constexpr void push_back(T value) {
    resize_for_overwrite(size_ + 1);
    back() = std::move(value);
  }
  constexpr void pop_back() { --size_; }
  constexpr void clear() { size_ = 0; }

  constexpr void resize(std::size_t count, T value = T()) {
    const std::size_t kept = std::min(size_, count);
    resize_for_overwrite(count);
    std::fill(begin() + kept, end(), value);
  }

  /// The new elements have no particular value.
  constexpr void resize_for_overwrite(std::size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(std::max(count, 2 * capacity_));
    }
    size_ = count;
  }

  constexpr T* insert(const T* before, T value) {
    const std::ptrdiff_t position = before - data();
    push_back(std::move(value));
    std::rotate(begin() + position, end() - 1, end());
    return begin() + position;
  }

  constexpr T* erase(const T* first, const T* last) {
    T* const gap = begin() + (first - data());
    if (first != last) size_ = static_cast<std::size_t>(std::move(gap + (last - first), end(), gap) - begin());
    return gap;
  }
  constexpr T* erase(const T* element) { return erase(element, element + 1); }

  friend constexpr bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend constexpr std::strong_ordering operator<=>(const SmallVector& a, const SmallVector& b) {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[gnu::noinline]] constexpr void grow(std::size_t capacity) {
    T* const larger = new T[capacity]();
    std::move(begin(), end(), larger);
    delete[] heap_;
    heap_ = larger;
    capacity_ = capacity;
  }

  T* heap_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = inline_capacity;
  T inline_[inline_capacity];
};

}  // namespace stridewise
