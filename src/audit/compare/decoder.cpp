#include "audit/compare/decoder.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/temp_directory.h"

namespace freshet::audit {

std::string run_decoder(const rules::Rule& rule, std::string_view key, std::string_view value) {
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
      throw ConfigError(fmt::format("the decoder of the rule {} cannot be run: {}. Correct the command.",
                                    quoted(rule.name), complaint));
    }
    log::debug("the decoder failed on {}: {}", quoted(key), complaint);
    throw FormatError(fmt::format("the decoder failed with status {}. --verbose shows why", *status));
  }
  std::string decoded = os::read_file(options.stdout_file);
  if (decoded.ends_with('\n')) decoded.pop_back();
  return decoded;
}

}  // namespace freshet::audit
