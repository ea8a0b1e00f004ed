"""Print all that a script can name, a line each. It runs with any release first on the path."""

import inspect

import bpy

import raypick_addon
from raypick_addon import api


def print_properties(owner, struct):
    print("name", owner)
    for each in struct.properties:
        print("name", owner, each.identifier, each.type)
        for choice in getattr(each, "enum_items", ()):
            print("name", owner, each.identifier, choice.identifier)


def print_arguments(owner, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        print("name", owner, "takes", each.name)
        if each.kind is not each.KEYWORD_ONLY:
            print("name", owner, "takes", each.name, "at", place)
        if each.default is not each.empty:
            print("name", owner, "defaults", each.name, "to", each.default)


raypick_addon.register()
for name in dir(bpy.ops.raypick):
    print_properties(f"raypick.{name}", getattr(bpy.ops.raypick, name).get_rna_type())
print_properties("options", bpy.context.window_manager.raypick.bl_rna)
for name in api.__all__:
    value = getattr(api, name)
    print("name", name)
    if inspect.isfunction(value):
        print_arguments(name, value)
    else:
        for member in {*dir(value), *getattr(value, "__annotations__", ())}:
            if not member.startswith("_"):
                print("name", name, "has", member)
