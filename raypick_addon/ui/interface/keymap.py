"""Adding our key bindings to Blender, and looking up what the user has made of them.

Blender builds the user's keymaps, which are the ones in force, from three sources: its default
keyconfig, the add-on keyconfig, and the changes that the user has stored. All our bindings go into
the add-on keyconfig, and all lookups go to the user's.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Event, KeyConfig, KeyMap, KeyMapItem, Operator

from .. import viewport
from .default_keys import BINDINGS, FALLBACK_KEYMAP, TOOL_KEYMAP, Binding, for_this_platform


def register() -> None:
    keyconfig = bpy.context.window_manager.keyconfigs.addon
    if keyconfig is None:
        return
    for name, bindings in BINDINGS.items():
        if name in (TOOL_KEYMAP, FALLBACK_KEYMAP):
            declare_tool_keymap(name)
            keymap = keyconfig.keymaps[name]
        else:
            keymap = keyconfig.keymaps.new(name)
        # Blender reverses an add-on's key bindings when it merges them into the user's keymap.
        for binding in reversed(list(for_this_platform(bindings))):
            _add(keymap, binding)


def unregister() -> None:
    for keymap, item in list(our_items(bpy.context.window_manager.keyconfigs.addon)):
        keymap.keymap_items.remove(item)
    # The user's copy of a keymap is only emptied while the keymap itself still exists.
    rebuild_user_keymaps()
    # `unregister_tool` removes the tool's own keymap, but does not know of this one.
    for keyconfig in _keyconfigs_of_tools():
        if fallback := keyconfig.keymaps.get(FALLBACK_KEYMAP):
            keyconfig.keymaps.remove(fallback)


def declare_tool_keymap(name: str) -> None:
    """Make sure that Blender knows a tool keymap of this name. It gets no bindings here."""
    for keyconfig in _keyconfigs_of_tools():
        keyconfig.keymaps.new(name, space_type="VIEW_3D", tool=True)


def _keyconfigs_of_tools() -> list[KeyConfig]:
    """Return the keyconfigs that must have a tool's keymap, as in `bpy.utils.register_tool`.

    Blender ignores an add-on's keymap unless its default keyconfig has one of the same name, so
    `register_tool` puts an empty one there. It cannot do that for us: it makes none for a fallback,
    and it chooses another name than the one under which users have stored their keys.
    """
    keyconfigs = bpy.context.window_manager.keyconfigs
    return [keyconfig for keyconfig in (keyconfigs.default, keyconfigs.addon) if keyconfig]


def _add(keymap: KeyMap, binding: Binding) -> None:
    items: Any = keymap.keymap_items
    modifiers = dict.fromkeys(binding.modifiers.split(), True)
    item = items.new(
        binding.operator, binding.key, binding.value, key_modifier=binding.key_modifier, **modifiers
    )
    for name, value in binding.properties.items():
        setattr(item.properties, name, value)


def rebuild_user_keymaps() -> None:
    """Rebuild them now. Blender's own rebuild would drop the settings of missing operators."""
    bpy.context.window_manager.keyconfigs.update(keep_properties=True)


def reapply_user_changes(any_operator: type[Operator]) -> None:
    """Bring back the user's changes to our keys, after the add-on has been off and on again.

    While it was off, Blender marked the stored changes as those of unknown operators. It checks
    them again only after some operator has been unregistered, so unregister one for a moment.
    """
    if TOOL_KEYMAP in bpy.context.window_manager.keyconfigs.user.keymaps:
        bpy.utils.unregister_class(any_operator)
        bpy.utils.register_class(any_operator)
        rebuild_user_keymaps()


def copy_to_fallback() -> None:
    """Give the fallback the user's keys for the tool, so that they are changed in one place."""
    keyconfigs = bpy.context.window_manager.keyconfigs
    source = keyconfigs.user.keymaps[TOOL_KEYMAP]
    fallback = keyconfigs.addon.keymaps[FALLBACK_KEYMAP]
    if _summary(source) == _summary(fallback):
        return
    for item in list(fallback.keymap_items):
        fallback.keymap_items.remove(item)
    for item in reversed(_active_items(source)):
        fallback.keymap_items.new_from_item(item)


def _active_items(keymap: KeyMap) -> list[KeyMapItem]:
    return [item for item in keymap.keymap_items if item.active]


def _summary(keymap: KeyMap) -> list[str]:
    """Return the active bindings as text, for comparing two keymaps."""
    return sorted(
        f"{item.idname} {item.to_string()} {item.value}" for item in _active_items(keymap)
    )


def our_items(keyconfig: KeyConfig | None) -> Iterator[tuple[KeyMap, KeyMapItem]]:
    """Yield each binding of a keyconfig that is in our tool keymaps or runs our operators."""
    for name in BINDINGS:
        keymap = keyconfig.keymaps.get(name) if keyconfig else None
        for item in keymap.keymap_items if keymap else ():
            if name in (TOOL_KEYMAP, FALLBACK_KEYMAP) or item.idname.startswith("raypick."):
                yield keymap, item


def user_items(operator: str) -> list[KeyMapItem]:
    """Return an operator's active bindings in the tool keymap, with the user's changes."""
    keymap = bpy.context.window_manager.keyconfigs.user.keymaps.get(TOOL_KEYMAP)
    items = keymap.keymap_items if keymap else ()
    return [item for item in items if item.idname == operator and item.active]


def fits(item: KeyMapItem, key: str, values: tuple[str, ...], held: viewport.Held) -> bool:
    """Return whether a binding is for this key, one of these values, and these modifier keys."""
    either_way = -1
    return (
        item.type == key
        and item.value in values
        and all(getattr(item, name) in (either_way, name in held) for name in viewport.MODIFIERS)
    )


def match(event: Event, operator: str) -> KeyMapItem | None:
    """Return the binding that an event sets off. Blender gives modal operators no keymap."""
    for item in user_items(operator):
        if fits(item, event.type, (event.value, "ANY"), viewport.held_keys(event)):
            return item
    return None
