"""Tables: the header and the blocks."""

from typing import NamedTuple

from .column import Block
from .errors import check_size, require


class Column(NamedTuple):
    is_float: bool
    width: int
    byte_order: str
    count: int
    offset: int  # Within an element.
    is_text: bool

    @property
    def lanes_per_element(self):
        return 1 if self.is_text else self.count

    @property
    def end(self):
        return self.offset + self.count * self.width


class Header(NamedTuple):
    shuffle_size: int
    rows: int
    zero_rows: int
    block_rows: int
    breadth: int
    columns: list

    @property
    def element_size(self):
        return self.columns[-1].end

    @property
    def row_size(self):
        return self.breadth * self.element_size

    @property
    def raw_size(self):
        return (self.rows + self.zero_rows) * self.row_size


def read_table(stream, size):
    header = read_header(stream)
    check_size(header.raw_size, size)
    raw = bytearray()
    for start in range(0, header.rows, header.block_rows):
        raw += read_block(stream, header, min(header.block_rows, header.rows - start))
    stream.finish()
    raw += bytes(header.zero_rows * header.row_size)
    if header.shuffle_size:
        return b"".join(raw[j::header.shuffle_size] for j in range(header.shuffle_size))
    return bytes(raw)


def read_header(stream):
    shuffle_size = stream.number()
    rows = stream.number()
    zero_rows = stream.number()
    block_rows = stream.number()
    require(block_rows <= rows, "block rows above rows")
    block_rows = max(block_rows or rows, 1)
    breadth = stream.number() + 1
    require(breadth <= 65536, "breadth too large")
    columns = read_forms(stream)
    stream.book("header")

    require(max(block_rows * breadth * column.lanes_per_element for column in columns) <= 65536,
            "too many values in a column")
    values = block_rows * breadth * sum((column.count + 7) // 8 if column.is_text else column.count
                                        for column in columns)
    require(values <= 524288 and stream.allows(values > 131072), "too many values in a block")
    header = Header(shuffle_size, rows, zero_rows, block_rows, breadth, columns)
    require(1 <= header.raw_size <= 2**32 - 17, "raw size out of range")
    require(shuffle_size == 0 or header.raw_size % shuffle_size == 0, "shuffle size not a divisor")
    return header


def read_forms(stream):
    how_many = stream.number() + 1
    require(how_many <= 1024, "too many columns")
    columns = []
    width, byte_order, count, offset = 8, "little", 1, 0
    for _ in range(how_many):
        is_float = stream.bits(1) == 1
        if stream.bits(1):
            width = 1 << stream.bits(2)
            byte_order = "big" if stream.bits(1) else "little"
            count = stream.number() + 1
        is_text = is_float and width == 1
        require(width >= 4 or not is_float or (is_text and stream.allows(True)), "float too narrow")
        columns.append(Column(is_float and not is_text, width, byte_order, count, offset, is_text))
        offset = columns[-1].end
    return columns


def read_block(stream, header, rows):
    raw, block = bytearray(rows * header.row_size), Block()
    waiting = list(header.columns)
    for turn, column in enumerate(waiting):
        stream.column = column
        lanes = column.lanes_per_element
        values = block.read_column(stream, column, rows * header.breadth * lanes,
                                   may_put_off=turn < len(header.columns))
        if values is None:
            waiting.append(column)
            continue
        width = column.width
        for index, value in enumerate(values):
            lane, i = divmod(index, rows)
            e, j = divmod(lane, lanes)
            at = (i * header.breadth + e) * header.element_size + column.offset + j * width
            if not column.is_text:
                value = (value % 256**width).to_bytes(width, column.byte_order)
            raw[at:at + len(value)] = value
    return raw
