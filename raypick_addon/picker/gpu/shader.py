"""The compute shader: our BVH traversal and our Möller-Trumbore test, in float32.

It decides nothing. For each ray it returns a few candidates and a cut-off, and promises only this:
every triangle that the ray truly hits between its near limit and the cut-off is a candidate. To
keep that promise, each test that rejects something is widened by `blur`, a bound on how far the
float32 ray can be from the true one. textures.py describes the data.

The text keeps to what Blender translates to Metal: plain functions, and no global variables.
"""

from typing import Any

import gpu

from .textures import WIDTH

GROUP_SIZE = 64
MAX_CANDIDATES = 5
# A ray that needs more steps, or a deeper stack, is given up and left to numpy.
MAX_STEPS = 4096
STACK_SIZE = 48
# As a fraction of the magnitudes involved. The ray's way into an object and the test of a triangle
# take fewer than 24 roundings of 2**-24 each.
ROUNDING = 2.0**-19
# Stands for infinity, which a driver may assume never to occur.
FAR_AWAY = 1e30

SOURCE = """
/* Added to each error bound, in case a driver flushes tiny products to zero. */
#define TINY 1e-35
/* Swap two vectors unless the first has the lesser x. */
#define ORDER(a, b, spare) spare = a; a = spare.x <= b.x ? spare : b; b = spare.x <= b.x ? b : spare
#define PUSH(t, link) stack[stack_size] = vec2(t, link); stack_size += link != 0.0 ? 1 : 0

ivec2 texel_at(int index)
{
  return ivec2(index % WIDTH, index / WIDTH);
}

float greatest(vec3 v)
{
  return max(max(v.x, v.y), v.z);
}

/* One over a direction, in which a zero has become a number that is too small to matter. */
vec3 reciprocal(vec3 direction)
{
  vec3 size = max(abs(direction), vec3(1e-12 * greatest(abs(direction))));
  return (2.0 * step(vec3(0.0), direction) - 1.0) / size;
}

/* The children of a node, nearest first. A link of zero marks one that the ray does not meet. */
struct Children {
  vec4 t;
  vec4 links;
};

/* The slab test, on the four children of a node at once. */
Children children_met(vec4 frame, vec4 lows, vec4 highs, vec4 links, vec3 origin,
                      vec3 per_length, float blur, float near_limit, float far_limit)
{
  ivec4 low = ivec4(lows), high = ivec4(highs);
  vec3 below = frame.xyz - origin - blur, above = frame.xyz - origin + blur;
  vec4 x0 = (vec4(low & 255) * frame.w + below.x) * per_length.x;
  vec4 y0 = (vec4((low >> 8) & 255) * frame.w + below.y) * per_length.y;
  vec4 z0 = (vec4(low >> 16) * frame.w + below.z) * per_length.z;
  vec4 x1 = (vec4(high & 255) * frame.w + above.x) * per_length.x;
  vec4 y1 = (vec4((high >> 8) & 255) * frame.w + above.y) * per_length.y;
  vec4 z1 = (vec4(high >> 16) * frame.w + above.z) * per_length.z;
  vec4 t = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), vec4(near_limit)));
  vec4 leaves = min(min(max(x0, x1), max(y0, y1)), min(max(z0, z1), vec4(far_limit)));

  vec2 missed = vec2(2.0 * FAR_AWAY, 0.0), kept;
  vec2 a = (t.x <= leaves.x && links.x != 0.0) ? vec2(t.x, links.x) : missed;
  vec2 b = (t.y <= leaves.y && links.y != 0.0) ? vec2(t.y, links.y) : missed;
  vec2 c = (t.z <= leaves.z && links.z != 0.0) ? vec2(t.z, links.z) : missed;
  vec2 d = (t.w <= leaves.w && links.w != 0.0) ? vec2(t.w, links.w) : missed;
  ORDER(a, b, kept);
  ORDER(c, d, kept);
  ORDER(a, c, kept);
  ORDER(b, d, kept);
  ORDER(b, c, kept);
  Children children;
  children.t = vec4(a.x, b.x, c.x, d.x);
  children.links = vec4(a.y, b.y, c.y, d.y);
  return children;
}

/* Bounds on the t of a hit. `may_hit` is never wrongly false, and `looks_hit` is a mere guess. */
struct Hit {
  float t_least;
  float t_most;
  bool may_hit;
  bool looks_hit;
};

/* Moller-Trumbore, with u, v and t still multiplied by the determinant. */
Hit intersect(vec4 corner, vec4 edge1, vec4 edge2, vec3 origin, vec3 direction,
              float blur, float direction_blur, bool counts_backs)
{
  vec3 normal = vec3(corner.w, edge1.w, edge2.w);
  vec3 offset = origin - corner.xyz;
  vec3 across = cross(offset, direction);
  float det = -dot(direction, normal);
  float u = dot(edge2.xyz, across);
  float v = -dot(edge1.xyz, across);
  float least = min(min(u, v), det - u - v);
  float most = max(max(u, v), det - u - v);
  float size = dot(abs(edge1.xyz) + abs(edge2.xyz), vec3(1.0));
  float area = dot(abs(normal), vec3(1.0));
  float uv_error = 3.0 * blur * size * greatest(abs(direction)) + TINY;
  float t = dot(offset, normal) * sign(det);
  float t_error = 2.0 * blur * area + TINY;

  /* A ray that runs along the plane may hit it anywhere. */
  bool crosses = abs(det) > 1e-30;
  float per_det = 1.0 / max(abs(det), 1e-30);
  Hit hit;
  hit.t_least = crosses ? max((t - t_error) * per_det, -FAR_AWAY) : -FAR_AWAY;
  hit.t_most = crosses ? min((t + t_error) * per_det, FAR_AWAY) : FAR_AWAY;
  hit.may_hit = (least >= -uv_error || most <= uv_error) &&
                (counts_backs || det >= -direction_blur * area - TINY);
  hit.looks_hit = least >= 0.0 || (most <= 0.0 && counts_backs);
  return hit;
}

vec2 if_before(vec3 candidate, float cut_off)
{
  return candidate.x <= cut_off ? candidate.yz : vec2(-1.0);
}

void main()
{
  int ray = int(gl_GlobalInvocationID.x);
  if (ray >= ray_count) {
    return;
  }
  vec4 origin_and_near = texelFetch(rays, texel_at(2 * ray), 0);
  vec4 direction_and_far = texelFetch(rays, texel_at(2 * ray + 1), 0);
  vec3 world_origin = origin_and_near.xyz, world_direction = direction_and_far.xyz;
  vec3 world_per_length = reciprocal(world_direction);
  float near_limit = origin_and_near.w, cut_off = direction_and_far.w;
  float world_blur = ROUNDING * (greatest(abs(world_origin)) + scene_extent) + TINY;

  /* The candidates as (least t, triangle, instance), nearest first. */
  vec3 none = vec3(FAR_AWAY, -1.0, -1.0), kept;
  vec3 first = none, second = none, third = none, fourth = none, fifth = none;

  /* An entry is the t at which the ray enters a box, and its link. Both levels share the stack. */
  vec2 stack[STACK_SIZE];
  int stack_size = 1;
  stack[0] = vec2(near_limit, 0.0);
  /* Every loop uses up steps. A walk that is broken off is left with none. */
  int steps_left = MAX_STEPS;

  while (stack_size > 0 && steps_left > 0) {
    /* Walk the top level as far as the next instance. */
    int instance = -1;
    while (stack_size > 0 && instance < 0 && steps_left > 0) {
      steps_left -= 1;
      stack_size -= 1;
      vec2 entry = stack[stack_size];
      if (entry.x <= cut_off && entry.y < 0.0) {
        instance = -1 - int(entry.y);
      }
      else if (entry.x <= cut_off) {
        ivec2 at = texel_at(4 * int(entry.y));
        Children children = children_met(
            texelFetch(top_level, at, 0), texelFetch(top_level, at + ivec2(1, 0), 0),
            texelFetch(top_level, at + ivec2(2, 0), 0), texelFetch(top_level, at + ivec2(3, 0), 0),
            world_origin, world_per_length, world_blur, near_limit, cut_off);
        PUSH(children.t.w, children.links.w);
        PUSH(children.t.z, children.links.z);
        PUSH(children.t.y, children.links.y);
        PUSH(children.t.x, children.links.x);
        steps_left = stack_size > STACK_SIZE - 4 ? 0 : steps_left;
      }
    }

    /* Move the ray into that instance. */
    ivec2 place = texel_at(4 * (first_instance + max(instance, 0)));
    vec4 x = texelFetch(top_level, place, 0);
    vec4 y = texelFetch(top_level, place + ivec2(1, 0), 0);
    vec4 z = texelFetch(top_level, place + ivec2(2, 0), 0);
    vec4 rest = texelFetch(top_level, place + ivec2(3, 0), 0);
    vec3 offset = world_origin - vec3(x.w, y.w, z.w);
    vec3 origin = vec3(dot(x.xyz, offset), dot(y.xyz, offset), dot(z.xyz, offset));
    vec3 direction = vec3(
        dot(x.xyz, world_direction), dot(y.xyz, world_direction), dot(z.xyz, world_direction));
    vec3 per_length = reciprocal(direction);
    float blur = ROUNDING * (rest.z * greatest(abs(world_origin)) + rest.w) + TINY;

    /* Walk the tree of its mesh. Each step reads one record, be it a node or a triangle. */
    int top_level_size = stack_size;
    vec2 entry = vec2(near_limit, rest.x);
    bool is_walking = instance >= 0;
    while (is_walking && steps_left > 0) {
      steps_left -= 1;
      int link = int(entry.y);
      ivec2 at = texel_at(4 * (link < 0 ? -1 - link : link));
      vec4 r0 = texelFetch(meshes, at, 0), r1 = texelFetch(meshes, at + ivec2(1, 0), 0);
      vec4 r2 = texelFetch(meshes, at + ivec2(2, 0), 0);
      vec4 r3 = texelFetch(meshes, at + ivec2(3, 0), 0);
      bool is_open = entry.x <= cut_off;
      entry.y = 0.0;
      if (is_open && link >= 0) {
        Children children = children_met(
            r0, r1, r2, r3, origin, per_length, blur, near_limit, cut_off);
        PUSH(children.t.w, children.links.w);
        PUSH(children.t.z, children.links.z);
        PUSH(children.t.y, children.links.y);
        entry = vec2(children.t.x, children.links.x);
        steps_left = stack_size > STACK_SIZE - 4 ? 0 : steps_left;
      }
      else if (is_open) {
        Hit hit = intersect(r0, r1, r2, origin, direction, blur, ROUNDING * rest.z, backfaces != 0);
        vec3 found = vec3(hit.t_least, float(-1 - link) - rest.y, float(instance));
        /* A sliver is in several leaves. */
        bool is_known = all(equal(found, first)) || all(equal(found, second)) ||
                        all(equal(found, third)) || all(equal(found, fourth)) ||
                        all(equal(found, fifth));
        if (hit.may_hit && !is_known && hit.t_least <= cut_off && hit.t_most >= near_limit) {
          /* If the processor then finds no hit, the ray starts again at the cut-off. */
          if (hit.looks_hit && hit.t_least > near_limit && hit.t_most <= cut_off) {
            cut_off = hit.t_most;
            steps_left = any_hit != 0 ? 0 : steps_left;
          }
          ORDER(first, found, kept);
          ORDER(second, found, kept);
          ORDER(third, found, kept);
          ORDER(fourth, found, kept);
          ORDER(fifth, found, kept);
          /* With no room for the farthest, the promise holds only up to where that may begin. */
          if (found.y >= 0.0) {
            cut_off = min(cut_off, found.x - ROUNDING * abs(found.x) - TINY);
          }
        }
      }
      if (entry.y == 0.0) {
        is_walking = stack_size > top_level_size;
        stack_size -= is_walking ? 1 : 0;
        entry = stack[stack_size];
      }
    }
  }

  float promised = steps_left > 0 ? cut_off : -FAR_AWAY;
  imageStore(results, texel_at(3 * ray), vec4(promised, 0.0, if_before(first, cut_off)));
  imageStore(results, texel_at(3 * ray + 1),
             vec4(if_before(second, cut_off), if_before(third, cut_off)));
  imageStore(results, texel_at(3 * ray + 2),
             vec4(if_before(fourth, cut_off), if_before(fifth, cut_off)));
}
"""


def compiled() -> gpu.types.GPUShader:
    """Compile the shader for the active GPU context."""
    info: Any = gpu.types.GPUShaderCreateInfo()
    constants = {"WIDTH": WIDTH, "MAX_STEPS": MAX_STEPS, "STACK_SIZE": STACK_SIZE}
    for name, value in (constants | {"ROUNDING": ROUNDING, "FAR_AWAY": FAR_AWAY}).items():
        info.define(name, repr(value))
    for slot, name in enumerate(("rays", "top_level", "meshes")):
        info.sampler(slot, "FLOAT_2D", name)
    info.image(0, "RGBA32F", "FLOAT_2D", "results", qualifiers={"WRITE"})
    for name in ("ray_count", "first_instance", "backfaces", "any_hit"):
        info.push_constant("INT", name)
    info.push_constant("FLOAT", "scene_extent")
    info.local_group_size(GROUP_SIZE, 1, 1)
    info.compute_source(SOURCE)
    return gpu.shader.create_from_info(info)
