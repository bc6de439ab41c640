#include "explorer/stage.h"

#include <fmt/format.h>

#include <boost/context/pooled_fixedsize_stack.hpp>
#include <exception>
#include <utility>

namespace freshet::explorer {
namespace {

/// Unwinds an actor whose run has been cut short.
struct Closing {};

}  // namespace

Stage::~Stage() {
  closing_ = true;
  for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
    if (actors_[actor].fiber) step(actor);
  }
  current_ = nullptr;
}

std::uint64_t Stage::draw() {
  Fingerprint number;
  if (current_ == nullptr) return 0;
  number.add(current_->name);
  number.add(current_->draws_alike ? 0 : ++current_->draws);
  return number.value();
}

void Stage::add(std::string name, Role role, std::function<void()> script) {
  static boost::context::pooled_fixedsize_stack stacks(std::size_t{256} << 10U);
  const auto perform = [this, script = std::move(script)](boost::context::fiber&& director) {
    director_ = std::move(director);
    try {
      script();
    } catch (const Closing&) {
      forget();
    }
    return std::move(director_);
  };
  actors_.push_back({.name = std::move(name), .role = role, .fiber = {std::allocator_arg, stacks, perform}});
  step(actors_.size() - 1);
}

std::vector<std::size_t> Stage::ready() const {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < actors_.size(); ++index) {
    const Actor& actor = actors_[index];
    if (actor.fiber && (!actor.ready || actor.ready())) found.push_back(index);
  }
  return found;
}

void Stage::step(std::size_t actor) {
  current_ = &actors_[actor];
  current_->history.add(1);
  current_->fiber = std::move(current_->fiber).resume();
}

void Stage::describe(Fingerprint& fingerprint) const {
  for (const Actor& actor : actors_) {
    fingerprint.add(actor.fiber ? "running" : "ended");
    if (actor.fiber) fingerprint.add(actor.history.value());
  }
}

void Stage::pause(Ready ready) {
  // The runtime keeps one stack of caught exceptions for each thread, so no actor may be left inside a catch block.
  if (std::current_exception() || std::exchange(current_->paused_early, false)) return;
  if (!closing_) {
    current_->ready = std::move(ready);
    director_ = std::move(director_).resume();
  }
  if (closing_) throw Closing();
}

void Stage::pause_early(Ready ready) {
  pause(std::move(ready));
  current_->paused_early = true;
}

void Stage::record(std::string_view line, std::string_view unprinted) {
  current_->history.add(line);
  current_->history.add(unprinted);
  if (steps_ != nullptr && !closing_ && !line.empty())
    steps_->push_back(fmt::format("{:<10} {}", current_->name, line));
}

}  // namespace freshet::explorer

std::uint64_t staged_random_number() asm("__wrap__ZN7freshet13random_numberEv");

std::uint64_t staged_random_number() {
  return freshet::explorer::Stage::draw();
}
