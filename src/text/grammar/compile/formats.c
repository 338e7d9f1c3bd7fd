// Each `format` of a string, as a pattern that accepts the common part of its standard.
#include "text/grammar/compile/keywords.h"

// RFC 3339, for the years from 1000 and without leap seconds.
#define MONTH_AND_DAY \
    "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define BY_FOUR "([2468][048]|[13579][26])"
#define LEAP_YEAR "([1-9]\\d(0[48]|" BY_FOUR ")|" BY_FOUR "00)"
#define DATE "([1-9]\\d{3}-" MONTH_AND_DAY "|" LEAP_YEAR "-02-29)"
#define CLOCK "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME CLOCK ":[0-5]\\d(\\.\\d{1,9})?(Z|[+-]" CLOCK ")"

#define COUNT "\\d{1,6}"
#define UNITS(large, middle, small) \
    "((" COUNT large ")?" COUNT middle "(" COUNT small ")?|" COUNT large "|" COUNT small ")"
#define DURATION_TIME "T" UNITS("H", "M", "S")
#define DURATION "P(" UNITS("Y", "M", "D") "(" DURATION_TIME ")?|" DURATION_TIME "|" COUNT "W)"

#define LABEL "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
#define MAILBOX "[\\w%+'-]+(\\.[\\w%+'-]+)*"
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define HEX "[0-9A-Fa-f]"
#define GROUP HEX "{1,4}"
// One group and `before` more, the gap, and up to one group and `after` more.
#define GAPPED(before, after) \
    "(" GROUP ":){" #before "}" GROUP "::((" GROUP ":){0," #after "}" GROUP ")?|"
#define IPV6                                                             \
    "(" GAPPED(0, 5) GAPPED(1, 4) GAPPED(2, 3) GAPPED(3, 2) GAPPED(4, 1) \
        GAPPED(5, 0) "(" GROUP ":){7}(:|" GROUP ")|::((" GROUP ":){0,6}" GROUP ")?)"

// RFC 3986, without addresses in brackets.
#define URI_PART(others) "([\\w.~!$&'()*+,;=" others "-]|%" HEX "{2})"
#define URI_PATH "(/" URI_PART(":@/") "*)?"
#define URI_END "(\\?" URI_PART(":@/?") "*)?(#" URI_PART(":@/?") "*)?"
#define AUTHORITY "(" URI_PART(":") "*@)?" URI_PART("") "*(:\\d{1,5})?"
#define URI \
    "[A-Za-z][A-Za-z0-9+.-]*:(//" AUTHORITY URI_PATH "|/?" URI_PART(":@") "+" URI_PATH ")" URI_END
#define WEB_LABEL "[a-z0-9]*(-[a-z0-9]+)*"
#define WEB_HOST "([a-z0-9]" WEB_LABEL "\\.)*[a-z]" WEB_LABEL "(:[1-5]?\\d{1,4})?"

static const tri_string_format FORMATS[] = {
    {"date-time", "^" DATE "T" TIME "$", 0},
    {"date", "^" DATE "$", 0},
    {"time", "^" TIME "$", 0},
    {"duration", "^" DURATION "$", 0},
    {"email", "^" MAILBOX "@(" LABEL "\\.)+[A-Za-z]{2,63}$", 254},
    {"hostname", "^" LABEL "(\\." LABEL ")*$", 253},
    {"ipv4", "^" OCTET "(\\." OCTET "){3}$", 0},
    {"ipv6", "^" IPV6 "$", 0},
    {"uri", "^" URI "$", 0},
    {"uuid", "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$", 0},
};

const tri_string_format *tri_string_format_find(tri_span name) {
    for (size_t i = 0; i < TRI_COUNT(FORMATS); i++)
        if (tri_span_is(name, FORMATS[i].name)) return &FORMATS[i];
    return NULL;
}

// pydantic's HttpUrl takes only http and https, but its schema has no sign of that but this length.
const tri_string_format *tri_string_format_for(tri_span name, uint32_t max_length) {
    static const tri_string_format WEB = {"uri", "^https?://" WEB_HOST URI_PATH URI_END "$", 2083};
    return max_length == WEB.longest && tri_span_is(name, WEB.name) ? &WEB
                                                                    : tri_string_format_find(name);
}
