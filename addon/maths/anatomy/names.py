"""What bones' names suggest. They are only hints."""

import re
from functools import lru_cache
from unicodedata import normalize

# Each is looked for in a name's words, in lower case and joined by spaces. The Japanese is that of MMD.
_HINTS = {
    "girdle": r"clavicle|collar|scapula|pelvis|肩",
    "shoulder": r"shoulder|shldr|\bhips?\b",  # A girdle to some, and the limb's first bone to others.
    "upper": r"up(per)? ?(arm|leg)|(arm|leg) up|thigh|femur|humerus|[腕足]$",
    "lower": r"(fore|low(er)?) ?(arm|leg)|(arm|leg) low|elbow|calf|\bshin|knee|tibia|ulna|ひじ|ひざ",
    "end": r"hand|wrist|foot|feet|ankle|paw|hoof|[手足]首",
    "digit": r"\btoe|\bball|finger|thumb|index|middle|\bring|pinky|指|つま先",
    "twist": r"twist|\broll|捩",
    "leaf": r"\b(end|nub|leaf|tip)\b|先$",
    "arm": r"arm(?!ature|ou?r)|hand|wrist|elbow|腕|ひじ",
    "leg": r"leg|thigh|calf|\bshin|knee|foot|ankle|足|ひざ",
    "other": r"(?<!s)wings?\b|\b(fins?|tentacle|finger)\b",
    "trimming": r"\b(ears?|hair|bun|braid|(pony|pig)?tail|skirt|dress|coat|cape|cloth|scarf|sleeve|horn|antenna)\b"
    r"|髪|袖|裾|スカート|マフラー",
    "control": r"\b(ik|pole)\b",
    "hips": r"hip|pelvis|torso|body|\bcog",
    "root": r"root|master|world|global",
}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\x7f]+")


@lru_cache(maxsize=4096)
def hints_in(name: str) -> set[str]:
    """Return the parts of a body that a name suggests."""
    words = " ".join(_WORDS.findall(normalize("NFKC", name).rpartition(":")[2])).lower()
    found = {hint for hint, pattern in _HINTS.items() if re.search(pattern, words)}
    return found - {"end"} if "digit" in found else found  # As in "LeftHandIndex1".
