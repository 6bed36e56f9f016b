// The three things that the GPU draws: lines on the ground, solid shapes, and bodies.

/** The colours of categories, and the steps of the ramp for numbers. They are made for a dark map. */
export const PALETTE = [
  '#38bdf8',
  '#fbbf24',
  '#4ade80',
  '#f87171',
  '#c084fc',
  '#f472b6',
  '#2dd4bf',
  '#fb923c',
  '#e2e8f0',
  '#a3e635',
];
export const RAMP = ['#f43f5e', '#fb923c', '#fde047', '#4ade80', '#38bdf8'];
export const FLOW_RAMP = ['#31507a', '#3b82f6', '#c084fc', '#fb7185', '#fde68a'];
export const GROUND = '#141922';

/** @param {string} colour As `#rrggbb`. */
export function channels(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16) / 255);
}

/** @param {string[]} colours */
const list = (colours) => `vec3[](${colours.map((colour) => `vec3(${channels(colour).join()})`).join()})`;

const VERTEX = `#version 300 es
uniform vec4 eye;  // Where it looks, its distance, and metres per pixel.
uniform vec4 turn; // The cosine and the sine of its bearing, and of its pitch.
uniform vec2 lens;
uniform vec4 colour;
out vec4 tint;
out float depth;
const vec3 PALETTE[] = ${list(PALETTE)};
const vec3 RAMPS[] = ${list([...RAMP, ...FLOW_RAMP])};

vec3 ramp(int first, float share) {
  float at = clamp(share, 0.0, 0.9999) * 4.0;
  return mix(RAMPS[first + int(at)], RAMPS[first + int(at) + 1], fract(at));
}

void place(vec2 point, float height) {
  vec2 off = point - eye.xy;
  float ahead = off.y * turn.x - off.x * turn.y, up = turn.w > 0.0 ? height : 0.0;
  depth = 1.0 + (ahead * turn.w - up * turn.z) / eye.z;
  gl_Position = vec4(vec2(dot(off, turn.xy), ahead * turn.z + up * turn.w) * lens / eye.z, depth - 0.1, depth);
}
`;

const FRAGMENT = `#version 300 es
precision highp float;
in vec4 tint;
in float depth;
out vec4 pixel;

void paint(float cover) {
  pixel = vec4(mix(tint.rgb, vec3(${channels(GROUND).join()}), 1.0 - exp(-0.04 * max(depth - 1.3, 0.0))), tint.a * cover);
}
`;

const PLAIN = `${FRAGMENT}void main() { paint(1.0); }`;

/** What a line's number stands for. */
export const LINE = { plain: 0, speed: 1, flow: 2, light: 3, dashed: 4 };
/** How a body's number colours it, or what is drawn in its place. */
export const BODY = { plain: 0, ramp: 1, palette: 2, halo: 3, beam: 4 };

/** For each program: its two shaders, and the sizes of its attributes for each corner and for each instance. */
export const PROGRAMS = {
  line: {
    corner: [2],
    instance: [4, 3],
    vertex: `${VERTEX}
layout(location = 0) in vec2 corner;
layout(location = 1) in vec4 ends;
layout(location = 2) in vec3 line; // Its width, its road or its light, and how far along it begins.
uniform vec4 style;                // Its mode, the pixels to grow by, the least pixels, and the flow at the ramp's end.
uniform highp sampler2D measures;
out vec4 shape;
out float along;

void main() {
  int mode = int(style.x), number = int(line.y);
  tint = colour;
  if (mode == ${LINE.light}) {
    tint = vec4(RAMPS[number == 0 ? 0 : number + 1], number < 0 ? 0.0 : 1.0);
  } else if (mode == ${LINE.speed} || mode == ${LINE.flow}) {
    vec2 both = number < 0 ? vec2(-1.0) : texelFetch(measures, ivec2(number % 2048, number / 2048), 0).rg;
    tint = vec4(mode == ${LINE.speed} ? ramp(0, 0.75 * min(both.x, 1.0)) : ramp(5, both.y / style.w), 1.0);
    tint.rgb = mix(tint.rgb, colour.rgb, eye.w < 0.4 ? 0.55 : 0.1);
    if (both.x < 0.0) { gl_Position = vec4(2.0); return; }
  }
  float span = distance(ends.xy, ends.zw), half_width = 0.5 * (max(line.x, style.z * eye.w) + style.y * eye.w);
  vec2 direction = span > 0.0 ? (ends.zw - ends.xy) / span : vec2(1.0, 0.0);
  vec2 local = vec2(max(corner.x, 0.0) * span, 0.0) + corner * (half_width + eye.w);
  shape = vec4(local, span, half_width);
  along = mode == ${LINE.dashed} && number == -1 ? line.z + local.x : 0.0;
  place(ends.xy + direction * local.x + vec2(-direction.y, direction.x) * local.y, 0.0);
}`,
    fragment: `${FRAGMENT}
in vec4 shape;
in float along;

void main() {
  float off = length(vec2(shape.x - clamp(shape.x, 0.0, shape.z), shape.y));
  paint(clamp((shape.w - off) / length(fwidth(shape.xy) * vec2(0.3, 1.0)) + 0.5, 0.0, 1.0) * step(mod(along, 6.0), 3.0));
}`,
  },
  solid: {
    corner: [4],
    instance: [],
    vertex: `${VERTEX}
layout(location = 0) in vec4 corner; // Its position, its height and its brightness.

void main() {
  tint = vec4(colour.rgb * corner.w * corner.w, colour.a);
  place(corner.xy, corner.z);
}`,
    fragment: PLAIN,
  },
  body: {
    corner: [4],
    instance: [3, 3, 4],
    vertex: `${VERTEX}
layout(location = 0) in vec4 corner;
layout(location = 1) in vec3 start;
layout(location = 2) in vec3 end;
layout(location = 3) in vec4 body; // Its length, its width, its number and its mark.
uniform vec4 style;                // Its mode, its share of the way, the least pixels across, and its size if it has none.
uniform vec2 range;

void main() {
  int mode = int(style.x);
  if (body.w < 0.0 || (mode == ${BODY.halo} && body.w < 0.5)) { gl_Position = vec4(2.0); return; }
  float heading = start.z + (mod(end.z - start.z + 3.141593, 6.283185) - 3.141593) * style.y;
  vec2 size = body.y > 0.0 ? body.xy : vec2(style.w);
  size *= max(1.0, style.z * eye.w / size.y);
  vec2 local = corner.xy * (mode == ${BODY.halo} ? vec2(size.x + 10.0 * eye.w) : size);
  vec3 own = mode == ${BODY.ramp} ? ramp(0, (body.z - range.x) / (range.y - range.x)) : colour.rgb;
  tint = vec4((mode == ${BODY.palette} ? PALETTE[int(body.z) % ${PALETTE.length}] : own) * corner.w, colour.a);
  if (mode == ${BODY.beam}) {
    float angle = corner.y * max(body.y, 0.015);
    local = corner.x * body.x * vec2(cos(angle), sin(angle));
    tint = vec4(colour.rgb, colour.a * (body.y > 0.0 ? corner.w : 3.0));
  }
  vec2 direction = vec2(cos(heading), sin(heading));
  vec2 point = mix(start.xy, end.xy, style.y) + direction * local.x + vec2(-direction.y, direction.x) * local.y;
  place(point, corner.z * size.y * (body.x > 7.0 ? 1.3 : 0.8));
}`,
    fragment: PLAIN,
  },
};
