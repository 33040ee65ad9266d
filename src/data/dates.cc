#include "data/dates.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>
#include <ctime>
#include <utility>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

constexpr size_t kLongestMoment = 80;

/// Reads the fields of `format` into `fields` and moves on, or changes nothing.
bool consume(const char*& text, const char* format, std::tm& fields) {
  std::tm changed = fields;
  const char* end = strptime(text, format, &changed);
  if (!end) return false;
  text = end;
  fields = changed;
  return true;
}

double consume_fraction(const char*& text) {
  double fraction = 0;
  // Milliseconds may follow a colon. Two digits there would be a video's frames.
  const bool marked =
      *text == '.' || *text == ',' || (*text == ':' && std::strspn(text + 1, "0123456789") == 3);
  if (!marked || text[1] < '0' || text[1] > '9') return fraction;
  double unit = 1;
  for (++text; *text >= '0' && *text <= '9'; ++text) fraction += (*text - '0') * (unit /= 10);
  return fraction;
}

/// Reads what there is of "T09:30:15.25 PM", and gives the fraction of a second.
double consume_time(const char*& text, std::tm& fields) {
  const char* clock = text + (*text == 'T' || *text == ',');
  if (!consume(clock, " %H:%M", fields)) return *text == ':' ? 0 : consume_fraction(text);
  text = clock;
  const double fraction = consume(text, ":%S", fields) ? consume_fraction(text) : 0;
  std::tm half_day{};
  if (fields.tm_hour <= 12 && consume(text, " %p", half_day)) {
    const bool afternoon = text[-2] == 'P' || text[-2] == 'p';
    fields.tm_hour = fields.tm_hour % 12 + (afternoon ? 12 : 0);
  }
  return fraction;
}

std::optional<Moment> read_calendar(std::string_view cell, const std::string& format) {
  if (cell.empty() || cell.size() > kLongestMoment) return std::nullopt;
  char terminated[kLongestMoment + 1] = {};
  cell.copy(terminated, cell.size());
  const char* text = terminated;
  std::tm fields{.tm_mday = 1, .tm_year = 70};
  if (!consume(text, format.c_str(), fields)) return std::nullopt;
  // Without this, "%m/%d/%y" would find the year 20 and the time 24:… in "1/2/2024:…".
  if (text != terminated && *text >= '0' && *text <= '9') return std::nullopt;
  if (format.empty() && cell.find(':') == std::string_view::npos) return std::nullopt;
  const double fraction = *text ? consume_time(text, fields) : 0;
  const bool zoned = *text && cell.find(':') != std::string_view::npos &&
                     (consume(text, " %z", fields) || consume(text, " UTC", fields));

  using namespace std::chrono;
  const year_month_day date{year(fields.tm_year + 1900), month(fields.tm_mon + 1),
                            day(fields.tm_mday)};
  // %Y also reads a two-digit year. An early one must be written out, as ISO 8601 has it.
  const bool full_year = date.year() >= year(1000) || (format == "%Y-%m-%d" && cell.find('-') == 4);
  if (text != terminated + cell.size() || !date.ok() || !full_year) return std::nullopt;
  return Moment{86400.0 * sys_days(date).time_since_epoch().count() + 3600.0 * fields.tm_hour +
                    60.0 * fields.tm_min + fields.tm_sec - fields.tm_gmtoff + fraction,
                zoned};
}

/// "25:30:00", or with days "1.01:30:00" or "1 days 01:30:00".
std::optional<Moment> read_elapsed(std::string_view cell) {
  const auto take_count = [&]() -> std::optional<unsigned> {
    unsigned count = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), count);
    if (error != std::errc()) return std::nullopt;
    cell.remove_prefix(end - cell.data());
    return count;
  };
  std::optional<unsigned> hours = take_count();
  double days = 0;
  for (const std::string_view mark : {".", " days ", " day ", " days, ", " day, ", "d "}) {
    if (!hours || !cell.starts_with(mark) || !starts_with_digit(cell.substr(mark.size())) ||
        std::ranges::count(cell, ':') != 2) {
      continue;
    }
    cell.remove_prefix(mark.size());
    days = *std::exchange(hours, take_count());
    break;
  }
  const bool two_digits = cell.size() > 2 && cell[0] == ':' && starts_with_digit(cell.substr(2));
  if (!hours || !two_digits || cell.find_first_not_of("0123456789:.,") != cell.npos)
    return std::nullopt;
  std::optional<Moment> moment = read_calendar("0" + std::string(cell), "");
  if (moment) moment->seconds += 86400 * days + 3600.0 * *hours;
  return moment;
}

/// "2024-03-14 24:00:00" is the start of the next day.
std::optional<Moment> read_end_of_day(std::string_view cell, const std::string& format) {
  const size_t colon = cell.find(':');
  if (colon == cell.npos || colon < 2 || cell.substr(colon - 2, 5) != "24:00") return std::nullopt;
  const std::string_view rest = cell.substr(colon + 3);
  if (rest.starts_with(':') && !rest.starts_with(":00")) return std::nullopt;
  std::optional<Moment> moment =
      read_calendar(std::string(cell).replace(colon - 2, 2, "00"), format);
  if (moment) moment->seconds += 86400;
  return moment;
}

}  // namespace

const std::vector<std::string>& date_formats() {
  static const std::vector<std::string> kFormats = {
      "%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%Y年%m月%d日",   "%d/%m/%Y",
      "%m/%d/%Y", "%d.%m.%Y",  "%d-%m-%Y", "%m-%d-%Y",       "%d %b %Y",
      "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%d/%m/%y",       "%m/%d/%y",
      "%y/%m/%d", "%d.%m.%y",  "%d-%m-%y", "%m-%d-%y",       "%y-%m-%d",
      "%d-%b-%y", "%Y-%m",     "%b %Y",    "%a %b %d %T %Y", ""};
  return kFormats;
}

std::optional<Moment> read_moment(std::string_view cell, const std::string& format) {
  if (const auto moment = read_calendar(cell, format)) return moment;
  const bool clock = format.empty() || format == "%H:%M" || format == "%H:%M:%S" || format == "%T";
  return clock ? read_elapsed(cell) : read_end_of_day(cell, format);
}

bool is_moment(std::string_view cell) {
  // Labels such as "A12" are spared the formats: a date opens with a digit, or with a month's name.
  if (!starts_with_digit(cell) && cell.find_first_of("0123456789 -_") < 3) return false;
  return cell.find_first_of("0123456789") != std::string_view::npos &&
         std::ranges::any_of(date_formats(), [&](const std::string& format) {
           return read_moment(cell, format).has_value();
         });
}

bool is_duration(std::string_view cell) {
  return cell.find('d') != cell.npos && read_elapsed(cell).has_value();
}

bool is_value(std::string_view cell) { return is_number(cell) || is_moment(cell); }

}  // namespace retrodict::impl
