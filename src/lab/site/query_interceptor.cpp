#include "lab/site/query_interceptor.h"

namespace freshet::lab {

void QueryInterceptor::loaded(Version version) {
  ++loads_;
  ++queries_;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Actor> reader = reader_;
  const Micros pause(std::uniform_int_distribution<Micros::rep>(0, longest_pause_.count())(random_));
  lock.unlock();
  std::this_thread::sleep_for(pause);
  if (reader) reader->halt(version);
}

void QueryInterceptor::around_commit() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Actor> writer = writer_;
  lock.unlock();
  if (writer) writer->halt(0);
}

void QueryInterceptor::direct_reader(std::shared_ptr<Actor> actor) {
  const std::lock_guard lock(mutex_);
  reader_.swap(actor);
}

void QueryInterceptor::direct_writer(std::shared_ptr<Actor> actor) {
  const std::lock_guard lock(mutex_);
  writer_.swap(actor);
}

void QueryInterceptor::slow_readers(Millis longest, std::uint64_t seed) {
  const std::lock_guard lock(mutex_);
  longest_pause_ = longest;
  random_.seed(seed);
}

}  // namespace freshet::lab
