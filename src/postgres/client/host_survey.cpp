#include "postgres/client/host_survey.h"

#include "postgres/client/connection.h"

namespace freshet::postgres {

db::HostSurvey survey_hosts(const std::string& url, const std::stop_token& stop) {
  return {Dialer(url, false, true).hosts(), [url, stop](std::size_t host, Instant opened_by) -> db::AskHost {
            const auto connection = std::make_shared<Connection>(
                ConnectOptions{.url = url, .standby = true, .deadline = opened_by, .stop = stop, .host = host});
            const std::string server =
                connection->query("select concat(pg_postmaster_start_time(), ' ', current_setting('port'))").text(0, 0);
            return db::ask_over(connection, server);
          }};
}

}  // namespace freshet::postgres
