//===- Environment.cpp - Callbacks, options and buffers -------------------===//

#include "Environment.h"

#include "tune-c/Runtime.h"
#include "tune/Support/Suggest.h"

#include <algorithm>

using namespace tune;
using namespace tune::capi;

/// Numbers in options and files have a decimal point wherever the caller lives.
static locale_t plainLocale() {
  static locale_t locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

Call::Call(const Environment &environment,
           Callback<tune_progress_callback> progress)
    : environment(environment),
      console(stream, std::bind_front(&Call::diagnose, this)),
      progressScope(std::bind_front(&Call::advance, this)),
      callersLocale(::uselocale(plainLocale())) {
  if (progress.function)
    this->environment.progress = progress;
}

Call::~Call() { ::uselocale(callersLocale); }

void Call::log(const std::string &text) const {
  if (auto [function, user] = environment.log; function)
    function(user, text.c_str());
}

void Call::diagnose(driver::Severity severity, const std::string &message) {
  if (severity == driver::Severity::Error)
    errors += concat(errors.empty() ? "" : "\n", message);
  else if (auto [function, user] = environment.message; function)
    function(user, message.c_str());
  else
    driver::printDiagnostic(severity, message);
}

bool Call::advance(const ProgressEvent &event) {
  // The last step has been reported, and a task that is over cannot be stopped.
  if (event.finished && event.done == event.total)
    return true;
  if (auto [function, user] = environment.progress; function && !cancelled)
    cancelled = function(user, std::string(event.task).c_str(), event.done,
                         event.total) != 0;
  return !cancelled;
}

tune_error *Call::conclude(bool succeeded, tune_error_kind kind) const {
  if (cancelled)
    return wrap(TUNE_ERROR_CANCELLED,
                Error{errors.empty() ? "cancelled" : errors});
  return succeeded ? nullptr : wrap(kind, Error{errors});
}

std::vector<std::string> capi::toWords(const tune_options *options,
                                       std::span<const char *const> files) {
  std::vector<std::string> words;
  if (options)
    words = options->words;
  words.emplace_back("--");
  words.insert(words.end(), files.begin(), files.end());
  return words;
}

driver::Objects capi::getObjects(const tune_options *options) {
  return options ? options->objects : driver::Objects();
}

tune_error *capi::addObject(tune_options *options, const char *name,
                            OptionObject object) {
  const Named label = std::visit([](const Named &own) { return own; }, object);
  TUNE_PASS_ON(tune_options_add(options, name, label.name().c_str()));
  const std::string &word = options->words.back();
  const std::string flag = word.substr(0, word.find('='));
  CompileOptions unused;
  const auto *info = llvm::find_if(listOptions(), [&](const OptionInfo &own) {
    return own.flag == flag.substr(2);
  });
  Status status = info != listOptions().end()
                      ? info->assign(object, unused)
                      : makeError(flag, " takes only text");
  if (!status)
    options->words.pop_back();
  TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, status);
  options->objects.insert_or_assign(flag, std::move(object));
  return nullptr;
}

tune_error *tune_buffer_create(const void *data, size_t bytes,
                               tune_buffer **buffer) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(data || bytes == 0);
    TUNE_NEED(buffer);
    *buffer = new tune_buffer(
        std::string(std::string_view(static_cast<const char *>(data), bytes)));
    return nullptr;
  });
}

const char *tune_buffer_get_data(const tune_buffer *buffer) {
  return buffer ? buffer->bytes->c_str() : "";
}

size_t tune_buffer_get_size(const tune_buffer *buffer) {
  return buffer ? buffer->bytes->size() : 0;
}

void tune_buffer_free(tune_buffer *buffer) { delete buffer; }

tune_error *tune_env_create(tune_env **env) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(env);
    // The two share the layout of an error, which is no part of the interface.
    if (std::string_view found = tune_get_version(); found != TUNE_VERSION)
      return wrap(TUNE_ERROR_OTHER,
                  makeError("libtune_runtime has version ", found,
                            ", expected " TUNE_VERSION));
    *env = new tune_env{std::make_shared<Environment>()};
    return nullptr;
  });
}

void tune_env_set_log_callback(tune_env *env, tune_text_callback callback,
                               void *user) {
  if (env)
    env->shared->log = {callback, user};
}

void tune_env_set_message_callback(tune_env *env, tune_text_callback callback,
                                   void *user) {
  if (env)
    env->shared->message = {callback, user};
}

void tune_env_set_progress_callback(tune_env *env,
                                    tune_progress_callback callback,
                                    void *user) {
  if (env)
    env->shared->progress = {callback, user};
}

void tune_env_free(tune_env *env) { delete env; }

tune_error *tune_options_create(tune_options **options) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    *options = new tune_options;
    return nullptr;
  });
}

tune_error *tune_options_add(tune_options *options, const char *name,
                             const char *value) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    TUNE_NEED(name);
    std::string plain = name;
    std::ranges::replace(plain, '_', '-');
    const std::string word = "--" + plain;
    std::vector<std::string> known;
    for (const driver::Command &command : driver::listCommands()) {
      for (const driver::Option &option : command.options) {
        known.push_back(option.name.substr(2));
        if (option.name != word && option.alias != word)
          continue;
        if (option.value.empty() && value)
          return wrongUsage("option '", name,
                            "' is a flag, and takes no value");
        if (!option.value.empty() && (!value || *value == '\0'))
          return wrongUsage("option '", name, "' needs ", option.value);
        options->words.push_back(value ? concat(word, "=", value) : word);
        return nullptr;
      }
    }
    return wrongUsage("unknown option '", name, "'", didYouMean(plain, known));
  });
}

tune_error *tune_options_add_buffer(tune_options *options, const char *name,
                                    const char *label, tune_buffer *buffer) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    TUNE_NEED(name);
    TUNE_NEED(label);
    TUNE_NEED(buffer);
    Named file(label, buffer->bytes);
    if (llvm::StringRef role = name; role != "MODEL" && role != "TUNED")
      return addObject(options, name, std::move(file));
    options->objects.insert_or_assign(name, std::move(file));
    return nullptr;
  });
}

void tune_options_free(tune_options *options) { delete options; }

tune_error *tune_run_command(const tune_env *env, const char *command,
                             const char *const *files, size_t fileCount,
                             const tune_options *options,
                             tune_buffer **output) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(env);
    TUNE_NEED(command);
    for (size_t i = 0; i < fileCount; ++i)
      TUNE_NEED(files && files[i]);
    if (options && options->metric)
      return wrongUsage("a command takes no metric; tune a model with it");
    std::vector<std::string> known;
    for (const driver::Command &candidate : driver::listCommands()) {
      known.push_back(candidate.name);
      if (candidate.name != command)
        continue;
      Call call(*env->shared);
      driver::ExitStatus status = driver::runCommand(
          candidate, toWords(options, {files, fileCount}), getObjects(options));
      // Its files are written by now, so it is too late to cancel.
      if (status != driver::Done)
        return call.conclude(false, status == driver::WrongUsage
                                        ? TUNE_ERROR_WRONG_USAGE
                                        : TUNE_ERROR_BAD_INPUT);
      if (output)
        *output = new tune_buffer{call.printed()};
      return nullptr;
    }
    return wrongUsage("unknown command '", command, "'",
                      didYouMean(command, known));
  });
}
