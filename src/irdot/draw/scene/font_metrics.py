"""Text measurement from built-in font metrics, so that output is identical on every machine."""

FONTS = "Arial, Helvetica, 'Liberation Sans', sans-serif"  # metric-compatible fonts
TITLE_SIZE, ROW_SIZE = 12, 11  # font sizes in pixels

# Widths of the characters from space to tilde, in hundredths of the font size.
_REGULAR_WIDTHS = bytes.fromhex(
    "1c1c2438385943142222273b1c221c1c383838383838383838381c1c3b3b3b38"
    "6643434949433e4e491c32433854494e434e49433e49435f43433e1c1c1c2f38"
    "2238383238381c383817173217543838383822321c383249323232221a223b"
)
_BOLD_WIDTHS = bytes.fromhex(
    "1c223038385949182222273b1c221c1c3838383838383838383822223b3b3b3e"
    "6249494949433e4e491c38493e54494e434e49433e49435f43433e221c223b38"
    "22383e383e38223e3e1c1c381c593e3e3e3e2738223e384e383832271c273b"
)
_NON_ASCII_WIDTH = 105  # wide enough for CJK
_SYMBOLS_TO_ASCII = str.maketrans("›×−·", "-+++")  # irdot's symbols, as ASCII of similar width
# `bytes.translate` tables from character to width.
_ROW_WIDTHS, _TITLE_WIDTHS = (
    bytes(32) + widths + bytes(129) for widths in (_REGULAR_WIDTHS, _BOLD_WIDTHS)
)


def measure_text(text: str, bold: bool = False) -> int:
    """Return the width in pixels of printable `text`, as a row or, if `bold`, as a title."""
    if not text.isascii():
        text = text.translate(_SYMBOLS_TO_ASCII)
    ascii_bytes = text.encode("ascii", "ignore")
    widths, size = (_TITLE_WIDTHS, TITLE_SIZE) if bold else (_ROW_WIDTHS, ROW_SIZE)
    non_ascii_count = len(text) - len(ascii_bytes)
    hundredths = sum(ascii_bytes.translate(widths)) + _NON_ASCII_WIDTH * non_ascii_count
    return hundredths * size // 100 + 1
