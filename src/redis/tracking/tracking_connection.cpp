#include "redis/tracking/tracking_connection.h"

#include "redis/store/commands.h"

namespace freshet::redis {

TrackingConnection::TrackingConnection(const Endpoint& server, Duration timeout) : connection_(server, timeout) {
  connection_.on_push([this](Reply& push) {
    if (element(push, 0).text != "invalidate") return false;
    changes_.is_flush = changes_.is_flush || element(push, 1).type == Reply::Type::null;
    for (Reply& name : push.elements[1].elements) changes_.names.push_back(std::move(name.text));
    return false;
  });
  // In broadcast mode a notice can come after the reply to a later command. In this one it cannot.
  greeting_ = connection_.run(Pipeline().add({"HELLO", "3"}).add({"CLIENT", "TRACKING", "ON", "OPTOUT"})).front();
}

}  // namespace freshet::redis
