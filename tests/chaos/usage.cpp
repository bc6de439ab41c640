#include "chaos/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "os/files.h"

namespace freshet::chaos {
namespace {

struct Resource {
  const char* name;
  std::int64_t Usage::Sample::* field;
  std::int64_t slack;
};

// One replay that is longer than any before can leave malloc with a megabyte more.
constexpr std::array kResources{Resource{"kB of memory", &Usage::Sample::kilobytes, 2048},
                                Resource{"descriptors", &Usage::Sample::descriptors, 6},
                                Resource{"threads", &Usage::Sample::threads, 4}};

}  // namespace

Usage::Sample Usage::of(pid_t process) {
  const std::filesystem::path folder = fmt::format("/proc/{}", process);
  const std::string status = os::read_file(folder / "status");
  const auto field = [&](std::string_view name) { return std::stoll(status.substr(status.find(name) + name.size())); };
  return {field("RssAnon:"), std::distance(std::filesystem::directory_iterator(folder / "fd"), {}), field("Threads:")};
}

std::int64_t Usage::median(std::int64_t Sample::* field, std::size_t third) const {
  std::vector<std::int64_t> values;
  for (std::size_t index = samples_.size() * third / 3; index < samples_.size() * (third + 1) / 3; ++index) {
    values.push_back(samples_[index].*field);
  }
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::string Usage::summary() const {
  std::string text = fmt::format("Medians by thirds of {} rounds", samples_.size());
  for (const auto& [name, field, slack] : kResources) {
    text += fmt::format("; {}, {} and {} {}", median(field, 0), median(field, 1), median(field, 2), name);
  }
  return text;
}

std::vector<std::string> Usage::growth() const {
  std::vector<std::string> lines;
  for (const auto& [name, field, slack] : kResources) {
    const std::int64_t before = median(field, 1);
    const std::int64_t after = median(field, 2);
    if (after > before + slack) lines.push_back(fmt::format("from {} to {} {}", before, after, name));
  }
  return lines;
}

}  // namespace freshet::chaos
