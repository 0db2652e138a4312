// HDF5's datatypes, as h5wasm describes them: their names, their columns, and their values as text.
// h5wasm's own conversion is not used, since it rounds 64-bit integers within arrays.

const [INTEGER, FLOAT, TIME, STRING, BITFIELD, OPAQUE, COMPOUND, REFERENCE, ENUM, LIST, ARRAY] =
  Array(11).keys();
const SPACE_PADDED = 2;
// A longer array stays in one cell.
const MOST_ARRAY_COLUMNS = 32;

const isNumber = ({ type, size }) =>
  type === INTEGER || (type === FLOAT && [2, 4, 8].includes(size));
const membersOf = (type) => type.compound_type.members;
const partsOf = (type) =>
  type.type === COMPOUND ? membersOf(type) : [type.array_type ?? type.vlen_type ?? []].flat();
const atomsOf = (type) => (partsOf(type).length ? partsOf(type).flatMap(atomsOf) : [type]);

function typeName(type) {
  const bits = 8 * type.size;
  switch (type.type) {
    case INTEGER:
      return `${type.signed ? "" : "u"}int${bits}`;
    case FLOAT:
      return `float${bits}${isNumber(type) ? "" : ", shown as bytes"}`;
    case STRING:
      return type.vlen ? "text" : `text of ${type.size} bytes`;
    case COMPOUND:
      return `record of ${membersOf(type).length} fields`;
    case REFERENCE:
      return "reference";
    case ENUM:
      return "enumeration";
    case LIST:
      return `list of ${typeName(type.vlen_type)}`;
    case ARRAY:
      return `${type.array_type.shape.join(" × ")} of ${typeName(type.array_type)}`;
    default:
      return `${type.size} bytes`;
  }
}

// On reading, h5wasm converts a type that is big-endian throughout to little-endian, and leaves a
// mixed one as it is. This updates the description to match.
function asRead(type) {
  const atoms = atomsOf(type);
  if (!atoms.some(({ littleEndian }) => littleEndian))
    for (const atom of atoms) atom.littleEndian = true;
  return type;
}

// A record has a column for each field, at any depth, and a short array one for each element.
function columnsOf(type, name = "", offset = 0) {
  if (type.type === COMPOUND)
    return membersOf(type).flatMap((member) =>
      columnsOf(member, name ? `${name}.${member.name}` : member.name, offset + member.offset),
    );
  const element = type.array_type;
  if (element?.shape.length === 1 && element.total_size <= MOST_ARRAY_COLUMNS)
    return Array.from({ length: element.total_size }, (_, index) =>
      columnsOf(element, `${name}[${index}]`, offset + index * element.size),
    ).flat();
  return [{ name, offset, type }];
}

function halfAt(memory, at, littleEndian) {
  const bits = memory.getUint16(at, littleEndian);
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

// An integer of any width, as a BigInt.
function integerAt(memory, at, { size, signed, littleEndian }) {
  let value = 0n;
  if (size === 8) value = memory.getBigUint64(at, littleEndian);
  else
    for (let i = 0; i < size; i++)
      value = (value << 8n) | BigInt(memory.getUint8(at + (littleEndian ? size - 1 - i : i)));
  return signed ? BigInt.asIntN(8 * size, value) : value;
}

function numberAt(memory, at, type) {
  if (type.type === INTEGER) return Number(integerAt(memory, at, type));
  if (type.size === 2) return halfAt(memory, at, type.littleEndian);
  return memory[type.size === 4 ? "getFloat32" : "getFloat64"](at, type.littleEndian);
}

// The fewest digits that give the same float again.
function floatText(value, size) {
  if (Object.is(value, -0)) return "-0";
  if (size === 4 && Number.isFinite(value))
    for (let digits = 6; digits <= 9; digits++) {
      const rounded = Number(value.toPrecision(digits));
      if (Math.fround(rounded) === value) return String(rounded);
    }
  return String(value);
}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

// Whatever its type says, text is UTF-8 if it can be, and else Latin-1.
function decodeText(bytes) {
  try {
    return utf8.decode(bytes);
  } catch {
    return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  }
}

function stringAt(memory, at, { vlen, size, strpad }) {
  const start = vlen ? memory.getUint32(at, true) : at;
  if (start === 0) return "";
  const bytes = new Uint8Array(memory.buffer, start, vlen ? undefined : size);
  const end = bytes.indexOf(0);
  const text = decodeText(end < 0 ? bytes : bytes.subarray(0, end));
  return strpad === SPACE_PADDED ? text.replace(/ +$/, "") : text;
}

// h5wasm clamps an enumeration's values to 32 bits, so a value at that limit may have the wrong
// name, and is shown as a number.
function enumerationAt(memory, at, type) {
  const value = integerAt(memory, at, type);
  const isNamed = ([, number]) => Math.abs(number) < 2 ** 31 - 1 && BigInt(number) === value;
  return Object.entries(type.enum_type.members).find(isNamed)?.[0] ?? String(value);
}

function listAt(memory, at, element, shape) {
  const [length, ...rest] = shape;
  const stride = rest.reduce((product, size) => product * size, element.size);
  const items = Array.from({ length }, (_, index) =>
    (rest.length ? listAt : itemAt)(memory, at + index * stride, element, rest),
  );
  return `[${items.join(", ")}]`;
}

// Within a list or a record, text is quoted.
function itemAt(memory, at, type) {
  const text = textAt(memory, at, type);
  return type.type === STRING ? JSON.stringify(text) : text;
}

// `memory` is a DataView of all of h5wasm's memory, since lists and strings point into it.
function textAt(memory, at, type) {
  if (type.type === INTEGER) return String(integerAt(memory, at, type));
  if (isNumber(type)) return floatText(numberAt(memory, at, type), type.size);
  switch (type.type) {
    case STRING:
      return stringAt(memory, at, type);
    case ENUM:
      return enumerationAt(memory, at, type);
    case ARRAY:
      return listAt(memory, at, type.array_type, type.array_type.shape);
    case LIST:
      return listAt(memory, memory.getUint32(at + 4, true), type.vlen_type, [
        memory.getUint32(at, true),
      ]);
    case COMPOUND:
      return `{${membersOf(type)
        .map((member) => `${member.name}: ${itemAt(memory, at + member.offset, member)}`)
        .join(", ")}}`;
  }
  const bytes = Array.from(new Uint8Array(memory.buffer, at, type.size));
  if (type.ref_type === "object") return referencedPath(bytes);
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
}
