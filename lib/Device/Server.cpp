//===- Server.cpp - This process as another one's device ------------------===//

#include "tune/Device/Server.h"

#include "Protocol.h"
#include "tune/Device/Device.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/Descriptor.h"
#include "tune/Support/Hash.h"
#include "tune/Support/Parallel.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <mutex>

namespace tune::tuning {
namespace {

Status writeToHost(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0)
    return makeError("cannot write to standard output: ", describeErrno());
  return {};
}

class Server {
public:
  Status run() {
    const Error damaged{"standard input has no request of 'tune compile "
                        "--device', or a damaged one"};
    while (awaitFrame()) {
      Result<wire::Frame> frame =
          wire::readFrame(std::bind_front(&Server::read, this), damaged);
      TUNE_TRY(frame);
      if (frame->kind == wire::Kind::Constant) {
        auto data = std::make_shared<std::string>(std::move(frame->body));
        constants[hashBytes(*data)] = data;
      } else if (frame->kind == wire::Kind::ForgetConstants) {
        constants.clear();
      } else if (auto request = wire::decode(frame->body); !request) {
        return damaged;
      } else if (frame->kind == wire::Kind::Unload) {
        plans.erase(request->plan);
      } else {
        wire::MessageT answer;
        Status status = catchExceptions(
            [&] { return carryOut(frame->kind, *request, answer); });
        TUNE_TRY(status ? send(wire::Kind::Answer, wire::encode(answer))
                        : send(wire::Kind::Failure, status.error().message));
      }
    }
    return {};
  }

  /// For another thread to call now and then. It is silent while this waits for
  /// input, or a request that got lost would keep the host waiting for ever.
  Status beat() {
    return hasRead.exchange(false) || !waits ? send(wire::Kind::Heartbeat, "")
                                             : Status();
  }

private:
  Status read(std::span<char> bytes) {
    waits = true;
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size())
      return makeError("standard input ends within a request");
    hasRead = true;
    waits = false;
    return {};
  }

  bool awaitFrame() {
    waits = true;
    return std::ungetc(std::getchar(), stdin) != EOF;
  }

  Status send(wire::Kind kind, std::string_view body) {
    std::scoped_lock lock(sending);
    return wire::writeFrame(writeToHost, kind, body);
  }

  Result<rt::Graph> readGraph(const wire::MessageT &request) const {
    Result<rt::Model> model = rt::parseUnverified(request.graph);
    TUNE_TRY(model);
    rt::Graph graph = std::move(model->entries.at(0));
    for (const auto &constant : request.constants) {
      rt::Tensor &tensor = graph.tensors.at(constant->tensor);
      const auto &data = constants.at(constant->hash);
      if (tensor.type > rt::lastElementType ||
          !rt::isValidShape(tensor.shape) || tensor.byteSize() != data->size())
        return makeError("constant '", tensor.name, "' has the wrong size");
      tensor.data = {data, data->data()};
    }
    TUNE_TRY(rt::verify(graph));
    return graph;
  }

  Status carryOut(wire::Kind kind, const wire::MessageT &request,
                  wire::MessageT &answer) {
    auto giveTimes = [&](const Result<std::vector<double>> &times) -> Status {
      TUNE_TRY(times);
      answer.times = *times;
      return {};
    };
    Result<rt::Isa> isa = device->selectIsa();
    TUNE_TRY(isa);
    const rt::Target target{*isa, request.threads};
    TUNE_TRY(rt::verify(target));
    Result<rt::Graph> graph =
        request.graph.empty() ? rt::Graph() : readGraph(request);
    TUNE_TRY(graph);

    switch (kind) {
    case wire::Kind::Describe:
      answer.isa = static_cast<uint8_t>(*isa);
      answer.host_name = readHostName();
      answer.description = device->describe(target);
      return {};
    case wire::Kind::ListRoutines: {
      if (const size_t layers = graph->layers.size();
          request.count == 0 || request.first > layers ||
          request.count > layers - request.first)
        return makeError("the graph lacks the layers that are asked for");
      auto routines =
          device->listRoutines(*graph, request.first, request.count, target);
      TUNE_TRY(routines);
      wire::putRoutines(*routines, answer);
      return {};
    }
    case wire::Kind::TimeRoutines:
      return giveTimes(device->timeRoutines(*graph, wire::getRoutines(request),
                                            target, request.model_bytes));
    case wire::Kind::TimeYardstick: {
      Result<double> time = device->timeYardstick(target);
      TUNE_TRY(time);
      return giveTimes(std::vector{*time});
    }
    case wire::Kind::Load: {
      // The plan packs them, and the memory of a device is scarce.
      constants.clear();
      Result<Device::Timer> timer = device->load(std::move(*graph), target);
      TUNE_TRY(timer);
      answer.plan = ++loaded;
      plans[loaded] = std::move(*timer);
      return {};
    }
    case wire::Kind::Run:
      return giveTimes(
          plans.at(request.plan)(request.min_runs, request.seconds));
    case wire::Kind::Unload:
    case wire::Kind::Constant:
    case wire::Kind::ForgetConstants:
    case wire::Kind::Answer:
    case wire::Kind::Failure:
    case wire::Kind::Heartbeat:
      break;
    }
    return makeError("the frame is no request");
  }

  std::shared_ptr<const Device> device = Device::local();
  /// By their hashes.
  std::map<std::string, std::shared_ptr<const std::string>> constants;
  std::map<uint64_t, Device::Timer> plans;
  uint64_t loaded = 0;
  std::mutex sending;
  std::atomic<bool> waits = true, hasRead = false;
};

} // namespace

Status serveStandardStreams() {
  // Seldom enough to disturb no lower quartile or median.
  constexpr std::chrono::milliseconds beatInterval{500};
  if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
    return makeError("--serve cannot talk through a terminal; give ssh or "
                     "docker no -t in the command of 'tune compile --device'");
  TUNE_TRY(writeToHost(concat(wire::greetingStart, wire::ownVersion, "\n")));
  return catchExceptions([&] {
    Server server;
    // In this order, the promise is broken before the thread is waited for.
    std::future<void> beating;
    std::promise<void> alive;
    beating = std::async(std::launch::async, [&, end = alive.get_future()] {
      while (end.wait_for(beatInterval) == std::future_status::timeout)
        if (!server.beat())
          return;
    });
    return server.run();
  });
}

} // namespace tune::tuning
