//===- Descriptor.cpp - An open file --------------------------------------===//

#include "tune/Support/Descriptor.h"

#include <cctype>
#include <cerrno>
#include <system_error>
#include <unistd.h>

namespace tune {

Descriptor::~Descriptor() {
  if (number >= 0)
    ::close(number);
}

int64_t Descriptor::readAt(uint64_t offset, std::span<char> bytes) const {
  size_t done = 0;
  while (done < bytes.size()) {
    ssize_t count =
        ::pread(number, &bytes[done], bytes.size() - done, offset + done);
    if (count == 0)
      break;
    if (count > 0)
      done += count;
    else if (errno != EINTR)
      return -1;
  }
  return done;
}

std::string describeErrno() {
  std::string text = std::generic_category().message(errno);
  text[0] = static_cast<char>(std::tolower(text[0]));
  return text;
}

} // namespace tune
