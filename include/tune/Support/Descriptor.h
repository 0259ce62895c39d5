//===- Descriptor.h - An open file ------------------------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_DESCRIPTOR_H
#define TUNE_SUPPORT_DESCRIPTOR_H

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace tune {

/// Owns a POSIX file descriptor. Failures are left in `errno`.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number(number) {}
  Descriptor(Descriptor &&other) noexcept
      : number(std::exchange(other.number, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number >= 0; }
  int get() const { return number; }

  /// The number of bytes read, which is short only at the end of the file, or
  /// -1.
  int64_t readAt(uint64_t offset, std::span<char> bytes) const;

private:
  int number;
};

/// The text for the current `errno`, in lower case.
std::string describeErrno();

} // namespace tune

#endif // TUNE_SUPPORT_DESCRIPTOR_H
