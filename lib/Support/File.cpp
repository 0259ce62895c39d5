//===- File.cpp - Reading files, and writing them whole -------------------===//

#include "tune/Support/File.h"

#include "tune/Support/Descriptor.h"
#include "tune/Support/InputLog.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <vector>

namespace fs = std::filesystem;

namespace tune {
namespace {

constexpr size_t chunkBytes = size_t{1} << 16;

/// The argument of reserveStandardStreams(), once that has been called.
std::optional<bool> toolPrintsResult;

Error cannot(std::string_view verb, const std::string &path) {
  return makeError("cannot ", verb, " '", path, "': ", describeErrno());
}

/// Writes at `offset`, or without one at the descriptor's own position.
bool writeAll(const Descriptor &file, std::string_view bytes,
              std::optional<uint64_t> offset) {
  for (size_t done = 0; done < bytes.size();) {
    std::string_view rest = bytes.substr(done);
    ssize_t count =
        offset ? ::pwrite(file.get(), rest.data(), rest.size(), *offset + done)
               : ::write(file.get(), rest.data(), rest.size());
    if (count >= 0)
      done += count;
    else if (errno != EINTR)
      return false;
  }
  return true;
}

fs::path folderOf(const fs::path &path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// The name that `path` leads to through symbolic links, which need not exist.
/// Nothing if it stands for an open descriptor, as /dev/stdout does.
std::optional<fs::path> followLinks(fs::path path) {
  while (true) {
    std::error_code notALink;
    fs::path next = fs::read_symlink(path, notALink);
    if (notALink)
      return path;
    std::error_code ignored;
    if (fs::canonical(folderOf(path), ignored).string().starts_with("/proc/"))
      return std::nullopt;
    path = folderOf(path) / next;
  }
}

/// Calls `claim` with names in `folder` until it gets one that was free.
template <typename Claim>
std::optional<fs::path> claimTemporaryName(const fs::path &folder,
                                           Claim claim) {
  static std::atomic<uint64_t> serial;
  do {
    fs::path name = folder / concat(".tune-", ::getpid(), "-", serial++);
    if (claim(name))
      return name;
  } while (errno == EEXIST);
  return std::nullopt;
}

bool isSame(const struct stat &first, const struct stat &second) {
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Status checkStandardStreams(const std::string &path, const struct stat &file) {
  // A terminal or /dev/null keeps nothing that could be loaded.
  if (!toolPrintsResult || S_ISCHR(file.st_mode))
    return {};
  auto isStream = [&](int number) {
    struct stat stream;
    return ::fstat(number, &stream) == 0 && isSame(stream, file);
  };
  const bool isOutput = isStream(STDOUT_FILENO);
  if (isOutput ? *toolPrintsResult : isStream(STDERR_FILENO))
    return makeError("cannot write '", path, "': it is standard ",
                     isOutput ? "output" : "error",
                     ", and would hold the tool's own text too; give a file, "
                     "or another descriptor such as /dev/fd/3");
  return {};
}

/// Gives `draft` what it may of the owner and permissions of the file at
/// `path`. Some file systems have neither, which is no reason to fail.
void copyAccess(const std::string &path, const struct stat &earlier,
                const Descriptor &draft) {
  const int file = draft.get();
  (void)::fchmod(file, earlier.st_mode & 0777);
  // With an access control list, the mode's bits for the group are its mask.
  constexpr const char *name = "system.posix_acl_access";
  std::vector<char> list(chunkBytes);
  if (ssize_t size = ::getxattr(path.c_str(), name, list.data(), list.size());
      size > 0)
    (void)::fsetxattr(file, name, list.data(), size, 0);
  // Only root may give a file away, but a member of its group may keep that.
  if (::fchown(file, earlier.st_uid, earlier.st_gid) == 0)
    (void)::fchmod(file, earlier.st_mode & 07777);
  else
    std::ignore = ::fchown(file, static_cast<uid_t>(-1), earlier.st_gid);
}

} // namespace

bool isSameFile(const std::string &first, const std::string &second) {
  struct stat one, other;
  return ::stat(first.c_str(), &one) == 0 &&
         ::stat(second.c_str(), &other) == 0 && isSame(one, other);
}

void reserveStandardStreams(bool printsResult) {
  toolPrintsResult = printsResult;
}

Result<std::string> readFile(const std::string &path) {
  return limits::readFileUpTo(path, UINT64_MAX);
}

Result<std::string> limits::readFileUpTo(const std::string &path,
                                         uint64_t maxBytes) {
  auto tooLarge = [&] {
    return makeError("cannot read '", path, "': it has more than ", maxBytes,
                     " bytes, the limit for its kind");
  };
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status;
  if (!file || ::fstat(file.get(), &status) != 0)
    return cannot("read", path);
  TUNE_TRY(InputLog::note(path));
  std::string bytes;
  if (!S_ISREG(status.st_mode))
    maxBytes = std::min<uint64_t>(maxBytes, maxPipeBytes);
  else if (static_cast<uint64_t>(status.st_size) > maxBytes)
    return tooLarge();
  else
    bytes.reserve(status.st_size);
  std::vector<char> chunk(chunkBytes);
  while (ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
    if (count > 0 && bytes.size() + count > maxBytes)
      return tooLarge();
    if (count > 0)
      bytes.append(chunk.data(), count);
    else if (errno != EINTR)
      return cannot("read", path);
  }
  return bytes;
}

/// Bytes go to a draft, which in the end is renamed to a regular file or copied
/// to anything else.
struct OutputFile::State {
  ~State() {
    if (draftName)
      ::unlink(draftName->c_str());
  }

  bool openDraft(const fs::path &folder) {
#ifdef O_TMPFILE
    // A file with no name vanishes even if the process is killed.
    if (::access("/proc/self/fd", X_OK) == 0)
      draft = Descriptor(
          ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
    if (draft)
      return true;
#endif
    draftName = claimTemporaryName(folder, [&](const fs::path &name) {
      draft = Descriptor(
          ::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
      return static_cast<bool>(draft);
    });
    return draftName.has_value();
  }

  bool renameDraft() {
    if (::fsync(draft.get()) != 0)
      return false;
    if (!draftName) {
      std::string self = concat("/proc/self/fd/", draft.get());
      draftName =
          claimTemporaryName(folderOf(*target), [&](const fs::path &name) {
            return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(),
                            AT_SYMLINK_FOLLOW) == 0;
          });
    }
    if (!draftName || ::rename(draftName->c_str(), target->c_str()) != 0)
      return false;
    draftName.reset();
    return true;
  }

  bool copyDraft() const {
    Descriptor device(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!device)
      return false;
    std::vector<char> chunk(chunkBytes);
    for (uint64_t offset = 0; offset < size; offset += chunk.size()) {
      int64_t count = draft.readAt(offset, chunk);
      if (count < 0 ||
          !writeAll(device, std::string_view(chunk.data(), count), {}))
        return false;
    }
    return true;
  }

  std::string path;
  /// The regular file to make or replace, if that is what `path` is.
  std::optional<fs::path> target;
  Descriptor draft;
  std::optional<fs::path> draftName;
  uint64_t size = 0;
  Status status;
};

OutputFile::OutputFile(std::unique_ptr<State> state)
    : state(std::move(state)) {}
OutputFile::OutputFile(OutputFile &&) noexcept = default;
OutputFile &OutputFile::operator=(OutputFile &&) noexcept = default;
OutputFile::~OutputFile() = default;

Result<OutputFile> OutputFile::create(const std::string &path) {
  if (path.empty())
    return makeError("cannot write a file with an empty name");
  struct stat earlier;
  bool exists = ::stat(path.c_str(), &earlier) == 0;
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT)
    return cannot("write", path);
  if (exists && S_ISDIR(earlier.st_mode))
    return makeError("cannot write '", path, "': is a directory");
  if (exists) {
    TUNE_TRY(InputLog::checkOutput(path));
    TUNE_TRY(checkStandardStreams(path, earlier));
  }

  auto state = std::make_unique<State>();
  state->path = path;
  if (!exists || S_ISREG(earlier.st_mode))
    state->target = followLinks(path);
  std::error_code ignored;
  if (!state->openDraft(state->target ? folderOf(*state->target)
                                      : fs::temp_directory_path(ignored)))
    return cannot(state->target ? "write" : "make a temporary file for", path);
  if (exists && state->target)
    copyAccess(path, earlier, state->draft);
  return OutputFile(std::move(state));
}

bool OutputFile::isInFolder() const { return state->target.has_value(); }

Status OutputFile::write(std::string_view bytes) {
  return writeAt(state->size, bytes);
}

Status OutputFile::writeAt(uint64_t offset, std::string_view bytes) {
  if (state->status && !writeAll(state->draft, bytes, offset))
    state->status = cannot("write", state->path);
  state->size = std::max<uint64_t>(state->size, offset + bytes.size());
  return state->status;
}

Status OutputFile::commit() {
  TUNE_TRY(state->status);
  if (!(state->target ? state->renameDraft() : state->copyDraft()))
    return cannot("write", state->path);
  InputLog::noteWritten(state->path);
  return {};
}

Status writeFile(const std::string &path, std::string_view bytes) {
  Result<OutputFile> file = OutputFile::create(path);
  TUNE_TRY(file);
  TUNE_TRY(file->write(bytes));
  return file->commit();
}

Status checkWritable(const std::string &path) {
  TUNE_TRY(OutputFile::create(path));
  return {};
}

} // namespace tune
