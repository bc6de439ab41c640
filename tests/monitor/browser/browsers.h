#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "os/files.h"
#include "support/gateway/http_client.h"

namespace freshet::support {

/// Browsers that all take each step of a test, and have taken it when the call returns. The steps are the methods of
/// visitor.mjs. Their zone is GMT+5:30. Not thread-safe.
class Browsers {
 public:
  /// What has to be installed first, or nothing.
  static std::string obstacle() {
    for (const char* name : {"chromium", "firefox"}) {
      if (!program_of(name)) return fmt::format("{} is not installed.", name);
    }
    return std::filesystem::exists(folder() / "node_modules") ? "" : "Run `npm ci` in " + folder().string();
  }

  /// `names` are "chromium" and "firefox". They start in the background.
  explicit Browsers(const Keys& names) : driver_(driver_options(names)) {}

  /// Throws Error if the step fails in any browser, since each later one would only wait in vain.
  template <class... Parameters>
  void operator()(const std::string& step, const Parameters&... parameters) {
    if (!is_listening_) await_driver();
    const std::string body = nlohmann::json::array({step, parameters...}).dump();
    const HttpAnswer answer = http_exchange(
        port_.number(), fmt::format("POST / HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
    if (answer.status != 200 || !answer.body.empty())
      throw Error(fmt::format("{:.200} failed.\n{}{}", body, answer.body, os::read_file(log())));
  }

  /// Waits until the first match of `selector` shows `text`, in which … stands for anything.
  void show(const std::string& selector, const std::string& text) { (*this)("shows", selector, text); }

  /// Asks about `key`, and waits for an answer with `text`.
  void explain(const std::string& key, const std::string& text) {
    (*this)("ask", key);
    show("#answer", text);
  }

 private:
  static std::filesystem::path folder() { return FRESHET_SOURCE_DIR "/tests/monitor/browser"; }

  static std::optional<std::filesystem::path> program_of(const std::string& name) {
    const std::optional<std::filesystem::path> debians = os::find_on_path(name + "-esr");
    return debians ? debians : os::find_on_path(name);
  }

  std::filesystem::path log() const { return home_.path() / "log"; }

  os::ProcessOptions driver_options(const Keys& names) const {
    Keys arguments{"node", folder() / "drive.mjs", std::to_string(port_.number())};
    for (const std::string& name : names) arguments.push_back(name + "=" + program_of(name).value_or("").string());
    // The browsers are in process groups of their own, so the driver needs a signal that lets it end them.
    return {.arguments = arguments,
            .environment = {{"HOME", home_.path()}, {"TMPDIR", home_.path()}, {"TZ", "Asia/Kolkata"}},
            .stdout_file = log(),
            .stderr_file = log(),
            .kill_signal = SIGTERM};
  }

  void await_driver() {
    is_listening_ = eventually([this] { return os::read_file(log()).find("listening") != std::string::npos; });
    if (!is_listening_) throw Error("the browsers did not start: " + os::read_file(log()));
  }

  os::TempDirectory home_;
  net::ReservedPort port_;
  os::Process driver_;
  bool is_listening_ = false;
};

}  // namespace freshet::support
