//===- Process.cpp - A command that is talked to --------------------------===//

#include "Process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

namespace tune::tuning {
namespace {

/// The command stays in this process's group, where ssh may ask the terminal
/// for a password. So no signal to a group can stand in for this list.
std::vector<pid_t> listProcessTree(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (size_t i = 0; i < tree.size(); ++i) {
    std::ifstream file(
        concat("/proc/", tree[i], "/task/", tree[i], "/children"));
    for (pid_t child = 0; file >> child;)
      tree.push_back(child);
  }
  return tree;
}

} // namespace

Status Process::start(const std::string &command) {
  auto failure = [] { return makeError("cannot start: ", describeErrno()); };
  const std::array own = {&input, &output, &errors};
  std::array<Descriptor, 3> theirs;
  for (size_t i = 0; i < own.size(); ++i) {
    // Unlike a pipe, a socket can be written to without risking SIGPIPE.
    std::array<int, 2> ends;
    if ((own[i] == &input
             ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())
             : pipe2(ends.data(), O_CLOEXEC)) != 0)
      return failure();
    *own[i] = Descriptor(ends[0]);
    theirs[i] = Descriptor(ends[1]);
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
      return failure();
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < std::ssize(theirs); ++i)
    posix_spawn_file_actions_adddup2(&actions, theirs[i].get(), i);
  const char *words[] = {"sh", "-c", command.c_str(), nullptr};
  const int error = posix_spawn(&id, "/bin/sh", &actions, nullptr,
                                const_cast<char **>(words), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0)
    return {};
  id = 0;
  errno = error;
  return failure();
}

Process::~Process() {
  // A fork of this process may hold the socket too, so closing is not enough.
  shutdown(input.get(), SHUT_WR);
  output = Descriptor();
  if (!waitForExit())
    terminate();
}

void Process::drainErrors() {
  constexpr size_t keptBytes = 1000;
  // All that a pipe holds.
  std::vector<char> chunk(1 << 16);
  const ssize_t count = ::read(errors.get(), chunk.data(), chunk.size());
  if (count == 0)
    errors = Descriptor();
  errorTail.append(chunk.data(), std::max<ssize_t>(count, 0));
  errorTail.erase(0, errorTail.size() - std::min(errorTail.size(), keptBytes));
}

/// Gives it a moment.
bool Process::waitForExit() {
  using namespace std::chrono_literals;
  for (const auto end = Clock::now() + 2s; id != 0 && Clock::now() < end;) {
    int status = 0;
    const pid_t found = waitpid(id, &status, WNOHANG);
    if (found == id)
      exitStatus = status;
    // A program that ignores SIGCHLD gets an error in place of the status.
    if (found != 0)
      id = 0;
    else
      std::this_thread::sleep_for(2ms);
    drainErrors();
  }
  return id == 0;
}

void Process::terminate() {
  // The first lets ssh restore the terminal.
  for (int signal : {SIGTERM, SIGKILL}) {
    if (id == 0)
      return;
    for (pid_t member : listProcessTree(id)) {
      kill(member, signal);
      kill(member, SIGCONT);
    }
    waitForExit();
  }
}

Error Process::describeExit() {
  if (!waitForExit() || !exitStatus)
    return makeError("closed the connection");
  if (WIFSIGNALED(*exitStatus))
    return makeError("was ended by signal ", WTERMSIG(*exitStatus));
  return makeError("ended with status ", WEXITSTATUS(*exitStatus));
}

Status Process::await(const Descriptor &stream, short event) {
  for (const auto end = Clock::now() + patience;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now());
    pollfd streams[] = {{stream.get(), event}, {errors.get(), POLLIN}};
    if (poll(streams, 2, std::max<int>(left.count(), 0)) < 0 && errno != EINTR)
      return makeError("cannot be waited for: ", describeErrno());
    if (streams[1].revents != 0)
      drainErrors();
    if (streams[0].revents != 0)
      return {};
    if (left.count() <= 0)
      return makeError("stalled for ", patience.count(),
                       " seconds (TUNE_DEVICE_TIMEOUT)");
  }
}

Status Process::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::send(input.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (errno == EAGAIN || errno == EINTR)
      TUNE_TRY(await(input, POLLOUT));
    else
      return describeExit();
  }
  return {};
}

Status Process::read(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::read(output.get(), bytes.data(), bytes.size());
    if (count > 0)
      bytes = bytes.subspan(count);
    else if (count < 0 && (errno == EAGAIN || errno == EINTR))
      TUNE_TRY(await(output, POLLIN));
    else
      return describeExit();
  }
  return {};
}

} // namespace tune::tuning
