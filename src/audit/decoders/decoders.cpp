#include "audit/decoders/decoders.h"

#include <fmt/core.h>

#include "audit/decoders/django_decoder.py.h"
#include "audit/decoders/laravel_decoder.php.h"
#include "audit/decoders/rails_decoder.rb.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/temp_directory.h"

namespace freshet::audit {
namespace {

/// The shell gives the rule's command the value as its input, and the key in $FRESHET_KEY.
std::string decode_in_own_process(const rules::Rule& rule, std::string_view key, std::string_view value) {
  constexpr int kCannotRun = 126;
  constexpr int kNotFound = 127;
  constexpr std::size_t kLongestVariable = 65'536;
  const os::TempDirectory directory;
  // The limit on files, of 64 MB in blocks of 512 bytes, ends a decoder whose output has no end.
  const os::ProcessOptions options{.arguments = {"/bin/sh", "-c", "ulimit -f 131072\n" + rule.audit_decoder},
                                   .environment = {{"FRESHET_KEY", std::string(key.substr(0, kLongestVariable))}},
                                   .stdout_file = directory.path() / "out",
                                   .stderr_file = directory.path() / "err",
                                   .stdin_file = directory.path() / "in"};
  os::write_file(options.stdin_file, value);
  const std::optional<int> status = os::Process(options).wait(std::chrono::seconds(10));
  if (!status) throw FormatError("the decoder took over 10 s");
  if (*status != 0) {
    const std::string complaint = quoted(trim(os::read_file(options.stderr_file)));
    if (*status == kCannotRun || *status == kNotFound) {
      throw ConfigError("cannot be run: " + complaint);
    }
    log::debug("the decoder failed on {}: {}", quoted(key), complaint);
    throw FormatError(fmt::format("the decoder failed with status {}. --verbose shows why", *status));
  }
  std::string decoded = os::read_file(options.stdout_file);
  if (decoded.ends_with('\n')) decoded.pop_back();
  return decoded;
}

/// A shipped script is an argument, so the interpreter need not see any file of ours.
std::vector<std::string> stream_arguments(const rules::Rule& rule) {
  const auto interpreted = [&rule](const char* usual, const char* flags, std::string_view script) {
    const std::string interpreter = rule.audit_interpreter.empty() ? usual : rule.audit_interpreter;
    return std::vector<std::string>{"/bin/sh", "-c", fmt::format(R"({} {} "$1")", interpreter, flags), "sh",
                                    std::string(script)};
  };
  // Without -I, Python would import modules from the current folder.
  if (rule.audit_decoder == "django") return interpreted("python3", "-I -c", embedded::django_decoder_py);
  if (rule.audit_decoder == "rails") return interpreted("ruby", "-e", embedded::rails_decoder_rb);
  if (rule.audit_decoder == "laravel")
    return interpreted("php", "-r", embedded::laravel_decoder_php.substr(std::string_view("<?php").size()));
  return {"/bin/sh", "-c", rule.audit_decoder};
}

std::string decoder_fix(const rules::Rule& rule) {
  if (rule.has_shipped_decoder())
    return "Name an interpreter that can run it, as `audit_interpreter` or --interpreter.";
  return "Correct the command." + did_you_mean(rule.audit_decoder, rules::shipped_decoders());
}

}  // namespace

std::string Decoders::operator()(const rules::Rule& rule, std::string_view key, std::string_view value) {
  try {
    if (!rule.audit_stream && !rule.has_shipped_decoder()) return decode_in_own_process(rule, key, value);
    const std::pair name(rule.audit_decoder, rule.audit_interpreter);
    auto found = streams_.find(name);
    if (found == streams_.end())
      found = streams_.try_emplace(name, StreamOptions{.arguments = stream_arguments(rule), .stop = stop_}).first;
    return found->second.decode(key, value);
  } catch (const ConfigError& error) {
    throw ConfigError(
        fmt::format("the decoder of the rule {} {}. {}", quoted(rule.name), error.what(), decoder_fix(rule)));
  }
}

}  // namespace freshet::audit
