#include "bench/npm_reader.h"

#include "os/files.h"
#include "os/poll_until.h"

namespace freshet::bench {
namespace {

os::ProcessOptions reader_process(const std::string& redis_url, const std::vector<std::string>& source,
                                  const std::filesystem::path& output) {
  std::vector<std::string> arguments{"node", FRESHET_SOURCE_DIR "/bench/peers/reader.js", redis_url};
  arguments.insert(arguments.end(), source.begin(), source.end());
  return {.arguments = arguments, .stdout_file = output, .stderr_file = output};
}

}  // namespace

NpmReader::NpmReader(const std::string& redis_url, const std::vector<std::string>& source)
    : process_(reader_process(redis_url, source, directory_.path() / "out")) {
  await("loaded");
}

void NpmReader::follow() {
  process_.signal(SIGUSR2);
  await("following");
}

void NpmReader::require_running() {
  if (process_.wait(Duration::zero()))
    throw Error("the npm reader failed:\n" + os::read_file(directory_.path() / "out"));
}

void NpmReader::await(std::string_view word) {
  const auto said = [&] {
    require_running();
    return os::read_file(directory_.path() / "out").find(word) != std::string::npos;
  };
  if (!os::poll_until(said, std::chrono::minutes(1))) throw Error("the npm reader did not start");
}

Duration drain_with_npm(BaseRig& rig, std::int64_t rows, const std::vector<std::string>& source) {
  const std::string url = rig.cache_url(1);
  cache_rows(redis::Endpoint::parse(url), rows, 1);
  redis::Connection cache(redis::Endpoint::parse(url), kPatience);
  NpmReader reader(url, source);
  const Instant began = now();
  reader.follow();
  const auto only_bystander_left = [&] {
    reader.require_running();
    return cache.call({"DBSIZE"}).integer == 1;
  };
  if (!os::poll_until(only_bystander_left, kPatience)) throw Error("the npm reader left keys");
  return now() - began;
}

}  // namespace freshet::bench
