# Reads the README and then Doxygen's default layout, and prints that layout with a sidebar made from
# the README's tables of pages.

function add(line) { tabs = tabs line "\n" }

BEGIN { add("<tab type=\"mainpage\" visible=\"yes\" title=\"Home\"/>") }

/^\| [A-Za-z]+ \| \|$/ {
  if (is_open) add("</tab>")
  is_open = 1
  add("<tab type=\"usergroup\" title=\"" $2 "\">")
  if ($2 == "Guide") add("<tab type=\"user\" title=\"Overview\" url=\"@ref manual-readme\"/>")
  if ($2 == "Reference") {
    add("<tab type=\"topics\" visible=\"yes\" title=\"C++ reference\"/>")
    add("<tab type=\"classlist\" visible=\"yes\" title=\"C++ classes\"/>")
    add("<tab type=\"user\" title=\"Python reference\" url=\"@ref manual-python-reference\"/>")
    add("<tab type=\"examples\" visible=\"yes\" title=\"Examples\"/>")
  }
}

/^\| \[.*\.md\)/ {
  split($0, parts, /[][()]/)
  gsub(/^docs\/|\.md$/, "", parts[4])
  add("<tab type=\"user\" title=\"" parts[2] "\" url=\"@ref manual-" tolower(parts[4]) "\"/>")
}

NR == FNR { next }

/<navindex>/ { print "<navindex>\n" tabs "</tab>"; in_sidebar = 1 }
/<\/navindex>/ { in_sidebar = 0 }
!in_sidebar
