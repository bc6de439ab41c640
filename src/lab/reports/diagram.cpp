#include <fmt/core.h>

#include <algorithm>

#include "lab/reports/html.h"

namespace freshet::lab {
namespace {

/// Actors on the left, in order of appearance; then the servers, whose lanes show what they hold.
class Diagram {
 public:
  explicit Diagram(const std::vector<Step>& steps) : steps_(steps) {
    for (const Step& step : steps) {
      if (!step.actor.empty() && std::ranges::find(lanes_, step.actor) == lanes_.end()) lanes_.push_back(step.actor);
    }
    redis_ = lanes_.size();
    lanes_.insert(lanes_.end(), {"Redis", "Database"});
    if (steps.back().after.replica) lanes_.emplace_back("Replica");
  }

  std::string draw(std::string_view title) const {
    std::string svg = fmt::format(R"(<svg class="sequence" viewBox="0 0 {} {}" role="img"><title>{}</title>)", kWidth,
                                  y_of(steps_.size()) - kRow / 2, escaped(title));
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) svg += draw_lane(lane);
    for (std::size_t index = 0; index < steps_.size(); ++index) svg += draw_holdings(index) + draw_step(index);
    return svg + "</svg>";
  }

 private:
  static constexpr int kWidth = 1040;
  static constexpr int kRow = 38;
  static constexpr int kServerLane = 130;

  int x_of(std::size_t lane) const {
    const int actors = static_cast<int>(redis_);
    const int servers_begin = kWidth - kServerLane * static_cast<int>(lanes_.size() - redis_);
    const int place = static_cast<int>(lane);
    if (place >= actors) return servers_begin + (place - actors) * kServerLane + kServerLane / 2;
    // The last actor's words need room too.
    return 60 + place * std::min(190, (servers_begin - 270) / std::max(1, actors - 1));
  }

  static int y_of(std::size_t step) { return 62 + kRow * static_cast<int>(step); }

  std::string draw_lane(std::size_t lane) const {
    return fmt::format(
        R"(<path class="lane" d="M{0} 30V{1}"/><rect class="{2}" x="{3}" y="2" width="108" height="28" rx="6"/>)"
        R"(<text class="head" x="{0}" y="21">{4}</text>)",
        x_of(lane), y_of(steps_.size()), lane < redis_ ? "actor" : "server", x_of(lane) - 54, escaped(lanes_[lane]));
  }

  static int half_chip(std::string_view text) { return 9 + 4 * static_cast<int>(text.size()); }

  std::string draw_chip(std::size_t lane, std::size_t step, const std::string& text, bool old) const {
    return fmt::format(
        R"(<g class="chip{}"><rect x="{}" y="{}" width="{}" height="20" rx="10"/><text x="{}" y="{}">{}</text></g>)",
        old ? " old" : "", x_of(lane) - half_chip(text), y_of(step) - 10, 2 * half_chip(text), x_of(lane),
        y_of(step) + 4, escaped(text));
  }

  /// The line of a step, which goes under its chips.
  std::string draw_line(std::size_t index) const {
    const Step& step = steps_[index];
    const int y = y_of(index);
    if (step.actor.empty())
      return fmt::format(R"(<rect class="event" y="{}" width="{}" height="26" rx="4"/>)", y - 13, kWidth);
    const int from = x_of_actor(step);
    std::string dot = fmt::format(R"(<circle class="dot" cx="{}" cy="{}" r="4"/>)", from, y);
    if (step.place == Step::Place::none) return dot;
    // The servers' lanes are in the order of the places.
    const std::size_t server = static_cast<std::size_t>(step.place) - static_cast<std::size_t>(Step::Place::redis);
    const int to = x_of(redis_ + server) - half_chip(server == 0 ? step.after.redis_text() : "0") - 3;
    return dot + fmt::format(R"(<path class="arrow" d="M{} {}H{}m-7 -4l7 4l-7 4"/>)", from, y, to);
  }

  std::string draw_holdings(std::size_t index) const {
    const Holdings& held = steps_[index].after;
    std::string svg = draw_line(index) +
                      draw_chip(redis_, index, held.redis_text(),
                                !held.pending && held.cached.value_or(held.database) < held.database) +
                      draw_chip(redis_ + 1, index, std::to_string(held.database), false);
    if (held.replica) svg += draw_chip(redis_ + 2, index, std::to_string(*held.replica), *held.replica < held.database);
    return svg;
  }

  std::string draw_step(std::size_t index) const {
    const Step& step = steps_[index];
    if (step.actor.empty()) {
      return fmt::format(R"(<text class="happens" x="12" y="{}">{}</text>)", y_of(index) + 4, escaped(step.action));
    }
    return fmt::format(R"(<text class="says{}" x="{}" y="{}">{}{}</text>)", step.stale ? " old" : "",
                       x_of_actor(step) + 10, y_of(index) + (step.place == Step::Place::none ? 4 : -7),
                       escaped(step.action), step.stale ? ": stale" : "");
  }

  int x_of_actor(const Step& step) const {
    return x_of(static_cast<std::size_t>(std::ranges::find(lanes_, step.actor) - lanes_.begin()));
  }

  const std::vector<Step>& steps_;
  std::vector<std::string> lanes_;
  std::size_t redis_ = 0;
};

}  // namespace

std::string sequence_diagram(const RaceResult& result) {
  return Diagram(result.timeline.steps)
      .draw(fmt::format("The steps of {} with {}", result.race->name, result.strategy->name));
}

}  // namespace freshet::lab
