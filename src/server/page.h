// The files of src/server/page, which the build turns into arrays.
#pragma once

#include "text/span.h"

extern const tri_span tri_page_index_html, tri_page_chat_css, tri_page_chat_js, tri_page_icon_svg;
