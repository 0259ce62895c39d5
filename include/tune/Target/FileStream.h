//===- FileStream.h - LLVM's streams into an OutputFile ---------*- C++ -*-===//

#ifndef TUNE_TARGET_FILESTREAM_H
#define TUNE_TARGET_FILESTREAM_H

#include "tune/Support/File.h"
#include "llvm/Support/raw_ostream.h"

namespace tune {

/// The file remembers a failure until its commit, which must come after the
/// stream's end.
class FileStream : public llvm::raw_ostream {
public:
  explicit FileStream(OutputFile &file) : file(file) { SetBufferSize(1 << 16); }
  ~FileStream() override { flush(); }

private:
  void write_impl(const char *data, size_t size) override {
    (void)file.write({data, size});
    position += size;
  }
  uint64_t current_pos() const override { return position; }

  OutputFile &file;
  uint64_t position = 0;
};

/// Left to itself, LLVM reports this failure as a fatal error of its own.
inline Status flushStandardOutput() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    return makeError("cannot write to standard output: ", error.message());
  return {};
}

} // namespace tune

#endif // TUNE_TARGET_FILESTREAM_H
