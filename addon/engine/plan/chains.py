"""Find the chains that rules bend, and leave out those that cannot be bent."""

from collections.abc import Callable, Mapping
from itertools import takewhile

from ...data.stacks import TransformRef
from ...kinds.core.chain import ChainRider
from ...kinds.core.step import UnsolvableError
from ...maths.arrays import as_affine
from ...maths.scalar import IDENTITY
from ..graph.relations import Relations, ancestors_of, parent_of
from ..helpers import carriers
from ..model.rules import WORLD, Cell, ChainRule, Rule, Stacks
from ..model.vertices import Bend, Node, Unbent, ref_in
from ..read.reader import StackReader

Overrider = Callable[[TransformRef], tuple[str, str] | None]

_WRONG_LAST_MEMBER = "Last Member must be a bone of the same armature, or for an object another object. Choose one."


def find_chains(stacks: Stacks, reader: StackReader, overrider: Overrider) -> None:
    """Fill in the chains. `overrider` gives the problem, if any, of moving an object or bone at all."""
    stacks.chains.clear()
    stacks.ends.clear()
    wanted = [(end, rule) for end, rules in stacks.rules.items() for rule in rules if rule.moved_parents]
    members = {id(rule): [*rule.members, end] for end, rule in wanted}
    claims: dict[TransformRef, list[Rule]] = {}
    for _, rule in wanted:
        for member in members[id(rule)]:
            claims.setdefault(member, []).append(rule)
    for end, rule in wanted:
        chain = members[id(rule)]
        last = rule.frames.pop("last_member", None)  # It is no input, but says who the members are.
        # Chains that overlap may take turns.
        if any(len(claims[member]) > 1 for member in chain) and not reader.is_on(rule):
            stacks.drop(end, rule)
            continue
        try:
            if last and not rule.members:
                raise UnsolvableError("WRONG_TARGET", _WRONG_LAST_MEMBER)
            _check(chain, rule, stacks, overrider)
        except UnsolvableError as error:
            reader.refuse(end, rule, *error.args)
            stacks.drop(end, rule)
            continue
        unbent = [Unbent(member, chain[0]) for member in rule.members]
        stacks.chains[end] = ChainRule(rule, (*unbent, Unbent(end, chain[0] if chain[0] in ancestors_of(end) else end)))
        for member in chain:
            stacks.ends[member] = end
            stacks.rules.setdefault(member, [])
            stacks.spaces.setdefault(member, "LOCAL")


def point_at_unbent(stacks: Stacks, relations: Relations) -> None:
    """Have the rules that place a chain's goal see the chain unbent, be it Tether's or a native IK's."""
    stacks.before_ik.clear()
    for owner, rules in stacks.rules.items():
        before_ik = _own_ik_chain(owner, rules, relations)
        stacks.before_ik.update(before_ik.values())
        chain = stacks.chains.get(owner)
        above = set(map(id, stacks.rules_at(Bend(owner))[:-1])) if chain else ()
        for rule in rules:
            own = {each.ref: each for each in chain.unbent} if chain and id(rule) in above else {}
            _repoint(rule, before_ik | own)
    # A goal that is leashed to its own limb's shoulder.
    for chain in stacks.chains.values():
        unbent = {each.ref: each for each in chain.unbent}
        for goal in map(ref_in, chain.rule.frames.values()):
            for rule in stacks.rules.get(goal, ()):
                _repoint(rule, unbent, keeps_others=True)
    for owner, rules in stacks.rules.items():
        for rule in rules:
            if isinstance(rule.kind, ChainRider):
                _give_chain(owner, rule, stacks.chains.get(ref_in(rule.frames["target"])))


def _give_chain(owner: TransformRef, rule: Rule, chain: ChainRule | None) -> None:
    """Give a rider what `ChainRider` lists, or take that back if its chain has been left out."""
    end = ref_in(rule.frames["target"])
    rule.frames = {"target": end}
    rule.cells.pop("rests", None)
    if chain and owner.bone and end.bone and owner.object == end.object:
        above = parent_of(chain.unbent[0].ref) or TransformRef(end.object)
        rule.frames = {f"member.{index}": node for index, node in enumerate(chain.unbent)}
        rule.frames |= {"target": chain.unbent[-1], "above": above}
        if rule.menus["rides"] != "END":
            rule.frames["goal"] = chain.rule.frames.get("target", chain.unbent[-1])
        refs = above, owner, *(node.ref for node in chain.unbent)
        rests = [as_affine(ref.owner.bone.matrix_local) if ref.bone else IDENTITY for ref in refs]
        rule.menus = chain.rule.menus | rule.menus
        rule.cells = chain.rule.cells | rule.cells | {"rests": Cell(None, "", sum(rests, ()))}


def _repoint(outer: Rule, unbent: Mapping[TransformRef, Unbent], *, keeps_others: bool = False) -> None:
    for rule in outer.walk():
        for name, node in rule.frames.items():
            other: Node = node if keeps_others else ref_in(node)
            rule.frames[name] = unbent.get(ref_in(node), other)


def _own_ik_chain(goal: TransformRef, rules: list[Rule], relations: Relations) -> dict[TransformRef, Unbent]:
    """Return the bones, if it refers to any, of the native IK chains that this is the goal or pole of."""
    found: dict[TransformRef, Unbent] = {}
    referred = {ref_in(node) for outer in rules for rule in outer.walk() for node in rule.frames.values()}
    for ref in referred:
        for tip, name in relations.ik_solvers(ref):
            solver = ref.object.pose.bones[tip].constraints[name]
            targets = [
                (getattr(solver, f"{key}target", None), getattr(solver, f"{key}subtarget", "")) for key in ("", "pole_")
            ]
            if goal in [TransformRef.referred(*each) for each in targets if each[0]]:
                chain = [ref, *takewhile(lambda each: (tip, name) in relations.ik_solvers(each), ancestors_of(ref))]  # noqa: B023
                # Other native constraints would place it, and Blender does not show a bone before its IK.
                others = [
                    each for bone in chain for each in bone.owner.constraints if each.type != "IK" and not each.mute
                ]
                found |= {} if others else {bone: Unbent(bone, chain[-1]) for bone in chain}
    return found


def _check(chain: list[TransformRef], rule: Rule, stacks: Stacks, overrider: Overrider) -> None:
    if len(chain) <= rule.moved_parents:
        message = f"It has {len(chain) - 1} of the {rule.moved_parents} parents that it is to bend. Lower Chain Length."
        raise UnsolvableError("CHAIN_TOO_SHORT", message)
    end, above = chain[-1], list(ancestors_of(chain[-1]))
    if end in (chain[-2], *ancestors_of(chain[-2])) or (chain[0] in above and chain[-2] not in above[:2]):
        message = f"It neither hangs from {chain[-2]} nor stands apart from that limb. Clear Last Member."
        raise UnsolvableError("WRONG_TARGET", message)
    for ref in map(ref_in, rule.frames.values()):
        if ref != WORLD and not {chain[0], end}.isdisjoint((ref, *ancestors_of(ref))):
            message = f"It aims at {ref}, which moves with its own chain. Parent that to something outside the chain."
            raise UnsolvableError("TARGET_IN_CHAIN", message)
    for member in chain:
        if member in stacks.ends:
            message = f"The chain of {stacks.ends[member]} bends {member} too. Shorten one of the two chains."
            raise UnsolvableError("CHAINS_OVERLAP", message)
        if problem := overrider(member):
            raise UnsolvableError(problem[0], f"It cannot bend {member}. {problem[1]}")
        if not carriers.is_sound(member.owner):
            raise UnsolvableError("CARRIER", f"It cannot bend {member}, which has no carrier. Make that editable.")
